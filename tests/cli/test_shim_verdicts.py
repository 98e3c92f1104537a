"""Verdicts on the dumps of the shim: from a mock library, and recorded from the real one."""

import pytest

from dump_file import Trigger
from mock_job import MockJob
from support import analyze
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


def test_no_fault_is_guessed_of_an_unknown_build(node):
    MockJob(node, "unknown", ranks=2).run("dA dB cA cB")
    assert analyze(node.out)["findings"] == []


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
