"""What the shim records of any CUDA process, against a mock driver and a mock NCCL."""

import subprocess

import pytest

from dump_file import Trigger
from mock_job import MOCKS, MockJob
from repro_cases import query
from support import analyze, eptrace
from toy_job import node_fixture  # noqa: F401

NCCL = "ncclDevKernel_Generic"


def launches(node, columns="name", where="kind <> 'graph'"):
    return query(node.out, f"SELECT {columns} FROM launches WHERE {where} ORDER BY rank, id")


def names(node):
    return [name for (name,) in launches(node)]


def hang(node, steps, *options, **keywords):
    """Returns the verdict on three ranks that wait at the end of their steps."""
    job = MockJob(node, ranks=3, **keywords)
    job.start(f"{steps} await", "--hang-timeout", "1.2", *options)
    node.await_dump(trigger=Trigger.HANG)
    job.await_processes(3)
    print(eptrace("analyze", node.out).stdout)
    return analyze(node.out)


def test_launches_are_seen_however_the_driver_is_reached(node):
    job = MockJob(node)
    job.run("gemm linked looked-up")
    assert launches(node, "name, state") == [
        (name, "ended") for name in ("grouped_gemm", "linked_kernel", "looked_up_kernel")
    ]
    assert job.messages == []


def test_a_handle_that_is_used_again_gets_its_new_name(node):
    MockJob(node).run("gemm unload rename gemm")
    assert names(node) == ["grouped_gemm", "other_gemm"]


@pytest.mark.parametrize("graph", ["[ gemm linked ]", "[ gemm linked ]child"])
def test_a_replay_shows_its_kernels_and_a_capture_nothing(node, graph):
    MockJob(node).run(f"{graph} replay")
    assert names(node) == ["grouped_gemm", "linked_kernel"]


def test_no_mark_lands_in_a_stream_that_has_joined_a_capture(node):
    job = MockJob(node)
    job.run("gemm sync [joined linked ] replay")
    assert names(node) == ["grouped_gemm", "grouped_gemm", "linked_kernel"]
    assert job.messages == []


@pytest.mark.parametrize("stream", ["", "stream"])
def test_a_mark_in_flight_spoils_no_capture_in_another_stream(node, stream):
    job = MockJob(node)
    job.run(f"{stream} marked-gemm [aside]")
    assert names(node) == ["grouped_gemm"]
    assert job.messages == []


def test_an_update_changes_only_later_replays(node):
    MockJob(node).run("[ gemm ] stall replay [ linked ]update replay")
    assert names(node) == ["grouped_gemm", "linked_kernel"]


@pytest.mark.parametrize(
    "steps", ["disable [ gemm linked ]update", "[ gemm linked ]update disable"]
)
def test_a_disabled_node_does_not_run(node, steps):
    MockJob(node).run(f"[ gemm gemm ] {steps} replay")
    assert names(node) == ["linked_kernel"]


def test_collectives_are_numbered_through_replays(node):
    MockJob(node, ranks=2).run("all-reduce [ all-gather all-reduce ] replay replay all-gather")
    seen = launches(node, "op, number, bytes", "kind = 'collective' AND comm_rank = 1")
    kinds = ["all-reduce", "all-gather"] * 3
    assert seen == [(kind, i + 1, 2048) for i, kind in enumerate(kinds)]


def test_a_forked_child_records_nothing(node):
    MockJob(node).run("dA fork")
    assert "grouped_gemm" not in names(node) and len(node.dumps(of_process=True)) == 1


@pytest.mark.parametrize(
    "steps",
    [
        "gemm 1:spin !1:stall all-reduce",
        "gemm 1:spin stream !1:stall all-reduce",
        "[ gemm 1:spin all-reduce ] 1:replay !1:stall !1:all-reduce",
    ],
    ids=["eager", "behind an event", "in a graph"],
)
def test_a_stuck_kernel_is_named(node, steps):
    verdict = hang(node, f"all-reduce {steps}")
    assert (verdict["root_cause"]["kind"], verdict["suspects"]) == ("stuck-kernel", [1])
    assert "spin_for_ever" in eptrace("analyze", node.out).stdout


def test_exact_names_the_very_kernel_of_a_graph(node):
    steps = "all-reduce [ gemm spin linked all-reduce ] 1:replay !1:stall !1:all-reduce"
    hang(node, steps, "--exact")
    assert launches(node, where="running AND rank = 1") == [("spin_for_ever",)]


@pytest.mark.parametrize("steps", ["gemm spin gemm", "[ gemm spin gemm ] replay"])
def test_exact_leaves_one_candidate_after_an_error(node, steps):
    burst = "gemm " * 100
    MockJob(node).run(f"{burst} {steps} trap sync", "--exact")
    assert launches(node, where="kind = 'kernel' AND state IN ('entered', 'candidate')") == [
        ("spin_for_ever",)
    ]


def test_collectives_out_of_order(node):
    verdict = hang(node, "all-reduce stall 2:all-gather !2:all-reduce")
    assert (verdict["root_cause"]["kind"], verdict["suspects"]) == ("collective-order", [2])


def test_the_first_sticky_error_is_kept(node):
    MockJob(node).run("gemm trap sync")
    assert node.dumps(of_process=True)[-1].cuda_error == 719


@pytest.mark.parametrize("variable", ["NCCL_PROFILER_PLUGIN", "LD_LIBRARY_PATH"])
def test_a_users_plugin_is_told_what_it_is_told_untraced(node, variable):
    job = MockJob(node)
    if variable == "LD_LIBRARY_PATH":
        job.env[variable] += f":{MOCKS / 'plugin'}"
    else:
        job.env[variable] = str(MOCKS / "plugin" / "libnccl-profiler.so")
    command = [*map(str, job.command), "all-reduce", "all-gather"]
    untraced = subprocess.run(command, env=job.env, capture_output=True, text=True, check=True)
    job.run("all-reduce all-gather")
    assert "start 2 of AllGather in its own context" in untraced.stdout
    assert job.result.stdout == untraced.stdout
    assert launches(node, "op") == [("all-reduce",), ("all-gather",)]


def test_one_line_says_that_collectives_are_not_seen(node):
    job = MockJob(node, ranks=2, NCCL_PROFILER_PLUGIN="none")
    job.run("all-reduce all-reduce")
    assert len(job.messages) == 1 and "collectives are not seen" in job.messages[0]
    assert names(node) == [NCCL] * 4


def test_one_line_says_that_exact_lacks_cupti(node):
    job = MockJob(node, ranks=2, EPTRACE_CUPTI="/nowhere/libcupti.so")
    job.run("gemm", "--exact")
    assert len(job.messages) == 1 and "no libcupti" in job.messages[0]
    assert names(node) == ["grouped_gemm"] * 2
