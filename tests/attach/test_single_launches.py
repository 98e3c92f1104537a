"""The adapters of MSCCL++ EP and HybridEP on a mock driver, with what has not run on a GPU."""

import pytest

from dump_file import Trigger
from launch_plans import BETWEEN_DOMAINS, ENVIRONMENT, RANKS, command, hybrid_call, pool_call
from support import EPTRACE, analyze, eptrace
from toy_job import node_fixture, wait_until  # noqa: F401


@pytest.mark.parametrize(
    ("call", "message"),
    [
        pytest.param(lambda rank: pool_call(rank, 1), "is not traced", id="a longer context"),
        pytest.param(
            lambda rank: hybrid_call(rank, new_pointers=1), "as any kernel", id="longer arguments"
        ),
        pytest.param(
            lambda rank: hybrid_call(rank, BETWEEN_DOMAINS), "as any kernel", id="between domains"
        ),
    ],
)
def test_another_build_is_not_decoded(node, tmp_path, call, message):
    said = eptrace(*command(node, tmp_path, call), env=ENVIRONMENT, expect=0).stderr
    assert said.count(message) == 1
    assert not [each for each in analyze(node.out)["verdicts"] if each["job"]["library"]]


@pytest.mark.parametrize(
    ("call", "library"),
    [
        pytest.param(pool_call, "mscclpp-ep", id="in the pool's counts"),
        pytest.param(hybrid_call, "hybrid-ep", id="in the barrier before a call"),
    ],
)
def test_a_wait_names_the_late_rank(node, tmp_path, call, library):
    steps = [("call", [fault], "call") for fault in ("stall", "stall", "sleep", "stall")]
    node.spawn(EPTRACE, *command(node, tmp_path, call, steps), env=ENVIRONMENT)
    node.await_dump(trigger=Trigger.HANG)
    wait_until(lambda: len({dump.ring_id for dump in node.dumps()}) == 2 * RANKS)
    verdict = analyze(node.out)
    cause = verdict["root_cause"]
    assert verdict["job"]["library"] == library
    assert (cause["kind"], cause["ranks"], cause["confidence"]) == ("late-rank", [2], "proven")
