"""Probes of long waits, from the shim to the verdict, with HybridEP's kernels on a mock driver."""

import pytest

from dump_file import FEATURE_LONG_WAITS, Trigger
from launch_plans import ENVIRONMENT, RANKS, command, hybrid_call
from support import EPTRACE, analyze, eptrace, query
from toy_job import node_fixture, wait_until  # noqa: F401

UNNAMED, FOR_EVER, WRAPPING_CALLS = 256, 300, 200
CALL, STALL, SLEEP = "call", ["stall"], ["sleep"]


def polls(peer, seconds=FOR_EVER):
    return ["poll", peer, seconds]


def hang(node, folder, steps):
    node.spawn(EPTRACE, *command(node, folder, hybrid_call, steps, probed=True), env=ENVIRONMENT)
    node.await_dump(trigger=Trigger.HANG)
    wait_until(lambda: len({dump.ring_id for dump in node.dumps()}) == 2 * RANKS)
    waits = query(node.out, "SELECT rank, peer, fate, proven FROM waits WHERE peer ORDER BY rank")
    return analyze(node.out), [tuple(wait.values()) for wait in waits]


def test_a_long_wait_that_ends_is_no_hang(node, tmp_path):
    steps = [[CALL, polls(UNNAMED, 0.1), ["sleep", 3]]] * RANKS
    said = eptrace(*command(node, tmp_path, hybrid_call, steps, probed=True), env=ENVIRONMENT)
    assert (said.returncode, said.stderr, analyze(node.out)["status"]) == (0, "", "clean")
    rings = [dump for dump in node.dumps() if not dump.of_process]
    assert {(ring.trigger, ring.may_ignore & FEATURE_LONG_WAITS) for ring in rings} == {
        (Trigger.EXIT, FEATURE_LONG_WAITS)
    }


def test_a_wait_behind_a_call_that_has_ended_is_a_hang(node, tmp_path):
    waiter, late = [CALL, CALL, polls(UNNAMED)], [CALL, polls(UNNAMED, 0.1), SLEEP]
    verdict, waits = hang(node, tmp_path, [waiter, waiter, late, waiter])
    assert (verdict["root_cause"]["kind"], verdict["root_cause"]["ranks"]) == ("late-rank", [2])
    assert waits == [(rank, 2, "unsent", 1) for rank in (0, 1, 3)]


@pytest.mark.parametrize(
    ("last_steps", "cause", "fate"),
    [
        pytest.param([SLEEP], ("late-rank", [2]), "unsent", id="it has not made the call"),
        pytest.param([CALL, SLEEP], None, "unknown", id="it has ended the call"),
    ],
)
def test_a_wrapped_ring_tells_whether_a_peer_is_late(node, tmp_path, last_steps, cause, fate):
    earlier = [CALL] * WRAPPING_CALLS + [polls(UNNAMED, 0.1)]
    waiter = [*earlier, CALL, polls(2)]
    verdict, waits = hang(node, tmp_path, [waiter, waiter, earlier + last_steps, waiter])
    root = verdict["root_cause"]
    assert (root and (root["kind"], root["ranks"])) == cause
    assert [wait[:3] for wait in waits] == [(rank, 2, fate) for rank in (0, 1, 3)]
    assert all(dump.host_calls[0].call > 1 for dump in node.dumps() if not dump.of_process)


@pytest.mark.parametrize(
    ("awaited", "fate"),
    [
        pytest.param([CALL, STALL, CALL, polls(1)], "unknown", id="it waits too"),
        pytest.param([CALL, CALL, SLEEP], "unknown", id="it has ended the call"),
    ],
)
def test_a_peer_that_may_have_sent_is_named_and_not_blamed(node, tmp_path, awaited, fate):
    waiter, done = [CALL, STALL, CALL, polls(2)], [CALL, CALL, SLEEP]
    verdict, waits = hang(node, tmp_path, [done, waiter, awaited, done])
    assert (verdict["status"], waits[0]) == ("inconclusive", (1, 2, fate, 0))
    assert "waited for rank" in verdict["summary"]


def test_a_hang_in_which_no_rank_polls_is_not_clean(node, tmp_path):
    verdict, waits = hang(node, tmp_path, [[CALL, STALL, CALL]] * RANKS)
    assert (verdict["status"], waits) == ("inconclusive", [])
