"""Verdicts on the dumps of the shim: from a mock library, and recorded from the real one."""

import shutil

import pytest

import support
from dump_file import Kind, Trigger
from mock_job import MockJob
from repro_cases import query
from support import RECORDED, analyze
from toy_job import node_fixture  # noqa: F401

ALIASING = "handle-aliasing"


def cause_of(verdict):
    cause = verdict["root_cause"]
    return (cause["kind"], cause["call"], cause["confidence"]) if cause else verdict["status"]


@pytest.mark.parametrize(
    ("build", "layers", "steps", "expected"),
    [
        ("handle_parity", "all", "+A +B dA dB cA cB", (ALIASING, 2, "proven")),
        ("handle_parity", "api", "+A +B dA dB cA cB", (ALIASING, 2, "likely")),
        ("handle_parity", "all", "dA cA dB cB DA rA CA rA", "clean"),
        ("handle_parity", "all", "+A [ dA ] replay replay", ("graph-replay", 2, "proven")),
        ("handle_parity", "all", "+A [ dA cA ] replay replay", "clean"),
        ("group_epoch", "api,launch", "dA dB cA cB [ dA ] replay replay", "clean"),
        ("group_epoch", "api", "dA dB cA cB", "clean"),
        ("handle_parity", "api", "dA cA [ dA ] replay replay", "inconclusive"),
        ("unknown", "all", "dA dB cA cB", "inconclusive"),
        ("group_epoch", "api", "+A +C dC dA cC cA", ("buffer-overlap", 3, "likely")),
        ("group_epoch", "api", "+A +C dC cC dA cA", "clean"),
    ],
)
def test_mock(node, build, layers, steps, expected):
    MockJob(node, build, ranks=2).run(steps, layers=layers)
    assert cause_of(analyze(node.out)) == expected


def test_silent_once_fixed_on_the_host(node):
    MockJob(node, ranks=2, MOCK_HOST_FIX="1").run("+A +B dA dB cA cB")
    assert cause_of(analyze(node.out)) == "clean"


def test_a_regrown_buffer_starts_afresh(node):
    MockJob(node, ranks=2).run("dA dC cC")
    assert cause_of(analyze(node.out)) == "clean"


def test_replicas_get_a_verdict_each(node):
    MockJob(node, ranks=2, replicas=2).run("dA cA")
    assert [each["job"]["ranks"] for each in analyze(node.out)["verdicts"]] == [2, 2]


def test_hang_without_probes(node):
    MockJob(node, ranks=2).start("+A +B dA dB stall cA await", "--hang-timeout", "0.3")
    node.await_dump(trigger=Trigger.HANG)
    for rank in (0, 1):
        node.await_dump(rank=rank, launches_enqueued=3)
    verdict = analyze(node.out)
    assert cause_of(verdict) == (ALIASING, 2, "proven") and verdict["waiters"] == [0, 1]


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ("dA cA 0:mask dA cA", ("mask-divergence", 3, "proven")),
        ("dA cA mask dA cA", "clean"),
        ("dA cA !2:mask !2:dA !2:cA", "clean"),
    ],
)
def test_masks_that_the_host_sets(node, steps, expected):
    MockJob(node, "group_epoch", ranks=3).run(steps)
    assert cause_of(analyze(node.out)) == expected


@pytest.mark.parametrize("probes", ["dC", "Dc", "DC"])
def test_a_kernel_that_records_only_its_start_leaves_the_others_their_probes(node, probes):
    job = MockJob(node, "group_epoch", ranks=2, MOCK_PROBES=probes)
    for dump in job.run("dA cA DA rA CA rA [ dA cA ] replay dA cA"):
        assert dump.facts["layers"] == "api,launch,device"
        assert dump.calls_with(Kind.START) == [1, 3, 5, 7]
        assert dump.launches_ended == dump.launches_enqueued == 10
    assert len(job.messages) == 1 and "but the start" in job.messages[0]
    assert cause_of(analyze(node.out)) == "clean"


@pytest.mark.parametrize(
    ("probes", "more"), [("dC", {}), ("d", {}), ("d", {"MOCK_RENAMED": "1"})], ids=str
)
def test_a_wait_in_a_kernel_without_its_probes_is_still_a_wait(node, probes, more):
    job = MockJob(node, "group_epoch", ranks=3, MOCK_PROBES=probes, **more)
    job.start("dA cA dA !1:stall !1:cA await", "--hang-timeout", "0.3")
    for rank in range(3):
        node.await_dump(rank=rank, launches_enqueued=3 if rank == 1 else 4)
    verdict = analyze(node.out)
    assert cause_of(verdict)[:2] == ("late-rank", 4)
    assert (verdict["root_cause"]["ranks"], verdict["waiters"]) == ([1], [0, 2])


@pytest.mark.parametrize("layers", ["api", "all"])
def test_a_handle_update_in_high_throughput_is_a_wait(node, layers):
    job = MockJob(node, "group_epoch", ranks=3, MOCK_HIGH_THROUGHPUT="1")
    steps = "+A dA cA update dA cA !1:stall !1:update await"
    job.start(steps, "--hang-timeout", "0.3", layers=layers)
    for rank in range(3):
        node.await_dump(rank=rank, of_process=False, launches_ended=5 if layers == "api" else 4)
    verdict = analyze(node.out)
    assert (cause_of(verdict)[0], verdict["root_cause"]["ranks"]) == ("late-rank", [1])


@pytest.mark.parametrize(
    ("folder", "expected", "cuda_error"),
    [
        ("nccl-ep-aliasing", (ALIASING, 2, "proven"), None),
        ("nccl-ep-wedge", (ALIASING, 2, "proven"), 719),
        ("nccl-ep-clean", "clean", None),
        ("nccl-ep-probed", "clean", None),
        ("nccl-ep-nvlink-clean", "clean", None),
        ("nccl-ep-gin-clean", "clean", None),
    ],
)
def test_recorded(folder, expected, cuda_error):
    verdict = analyze(RECORDED / folder)
    assert (cause_of(verdict), verdict["cuda_error"]) == (expected, cuda_error)
    assert {"ranks": 4, "backend": "cuda", "library": "nccl-ep"}.items() <= verdict["job"].items()
    assert expected == "clean" or verdict["root_cause"]["observed"]


@pytest.mark.parametrize(
    ("name", "call", "peer"),
    [
        *[("ht", 5, None), ("pull", 5, None), ("start-only", 4, None), ("mixed-dispatch", 5, None)],
        *[("nvlink", 4, 1), ("gin", 4, 1), ("pull-waits", 5, 1), ("mixed", 4, 1)],
    ],
)
def test_recorded_stall(name, call, peer):
    dumps = RECORDED / f"nccl-ep-{name}-stall"
    verdict = analyze(dumps)
    assert cause_of(verdict) == ("late-rank", call, "proven")
    assert (verdict["root_cause"]["ranks"], verdict["waiters"]) == ([1], [0, 2, 3])
    assert not peer or {row["peer"] for row in support.query(dumps, "SELECT * FROM waits")} == {1}


@pytest.mark.parametrize("name", ["probed", "nvlink-clean", "gin-clean"])
def test_recorded_probes_saw_every_pair_of_ranks_signal(tmp_path, name):
    dumps = shutil.copytree(RECORDED / f"nccl-ep-{name}", tmp_path / "probed")
    pairs = query(dumps, "SELECT DISTINCT rank, peer FROM matches WHERE outcome = 'ok'")
    assert sorted(pairs) == [(rank, peer) for rank in range(4) for peer in range(4)]
    kinds = {kind for (kind,) in query(dumps, "SELECT kind FROM events")}
    assert kinds >= {"DISP_START", "CLEAN_DONE", "CNT_SENT", "FLAG_GOT", "COMB_END"}
    assert ("READ_BEGIN" in kinds) == ("nvlink" not in name)


def test_recorded_probes_go_on_beside_a_kernel_without_any():
    dumps = RECORDED / "nccl-ep-mixed-clean"
    assert cause_of(analyze(dumps)) == "clean"
    sql = """SELECT op, count(DISTINCT rank * 4 + peer) AS pairs
        FROM matches JOIN calls USING (verdict, rank, call) WHERE outcome = 'ok' GROUP BY op"""
    assert support.query(dumps, sql) == [{"op": "combine", "pairs": 16}]
