"""The DeepEP adapter on a mock driver: the frameworks' call orders, and what one GPU cannot run."""

import sys
from pathlib import Path

import pytest

from dump_file import Trigger
from mock_job import DRIVER, MOCKS
from support import EPTRACE, analyze, eptrace
from toy_job import node_fixture, wait_until  # noqa: F401

PROGRAM = (sys.executable, Path(__file__).with_name("deepep_launches.py"))
ENVIRONMENT = {"LD_LIBRARY_PATH": str(MOCKS), "EPTRACE_CUPTI": DRIVER}
VLLM_BATCHES = "DA rA DB rB CA rA CB rB"
SGLANG_BATCHES = "DA rA CA rA DB rB CB rB"
IN_EQUAL_PIECES = "0:[ 0:dA 0:cA 0:] 0:again !0:[ !0:dA !0:cA !0:dA !0:cA !0:]"


def arguments(node, ranks, steps, *options):
    return [*node.arguments("--layers", "all", *options), "--", *PROGRAM, ranks, *steps.split()]


def run(node, ranks, steps, **environment):
    """Returns the verdicts of the groups, and what was said while the job ran."""
    said = eptrace(*arguments(node, ranks, steps), env=ENVIRONMENT | environment, expect=0).stderr
    return [each for each in analyze(node.out)["verdicts"] if each["job"]["library"]], said


@pytest.mark.parametrize(
    ("ranks", "steps"),
    [
        pytest.param(4, f"{VLLM_BATCHES} [ {VLLM_BATCHES} ] dA cA", id="vLLM's two batches"),
        pytest.param(4, f"{SGLANG_BATCHES} [ {SGLANG_BATCHES} ]", id="SGLang's two batches"),
        pytest.param(4, "dA cA 1:tokens=0 dA cA [ dA cA ]", id="an idle rank"),
        pytest.param(4, IN_EQUAL_PIECES, id="one short graph twice for a long one"),
        pytest.param(4, f"{IN_EQUAL_PIECES} 0:again again", id="the same for two steps"),
        pytest.param(4, "dA 2:stream=4 cA", id="another stream once the call has ended"),
        pytest.param(4, "stream=5 dA [ stream=1 cA stream=5 ]", id="the last stream now captures"),
        pytest.param(16, "dA cA id ic clean [ dA cA ] id ic clean dA cA", id="SGLang's two modes"),
        pytest.param(16, "low_latency_mode=0 id id ic ic", id="Megatron between nodes"),
    ],
)
def test_what_frameworks_do_is_clean(node, ranks, steps):
    verdicts, said = run(node, ranks, steps)
    assert {(each["status"], each["job"]["ranks"]) for each in verdicts} == {("clean", ranks)}
    assert said == ""


@pytest.mark.parametrize("mode", [0, 1])
def test_replicas_between_nodes_stay_apart(node, mode):
    verdicts, _ = run(node, 16, f"low_latency_mode={mode} id ic", MOCK_REPLICAS="2")
    assert [each["job"]["ranks_seen"] for each in verdicts] == [16, 16]


@pytest.mark.parametrize(
    ("ranks", "steps", "kind", "blamed"),
    [
        (4, "DA DB rA rB cA cB", "overlapping-calls", range(4)),
        (4, "[ dA cA dA ] again", "graph-replay", range(4)),
        (4, "dA cA 1:max_tokens=32 dA cA", "config-mismatch", [1]),
        (16, "dA cA id ic dA cA", "dirty-banks", range(16)),
    ],
)
def test_a_hazard_is_named_though_the_job_ran_on(node, ranks, steps, kind, blamed):
    verdicts, _ = run(node, ranks, steps)
    (cause,) = [each["root_cause"] for each in verdicts if each["root_cause"]]
    assert (cause["kind"], cause["ranks"], cause["observed"]) == (kind, list(blamed), False)
    assert (cause["confidence"] == "proven") == ("id" not in steps)


def test_a_shorter_graph_that_did_no_harm_is_not_proven(node):
    steps = "[ dA cA dA cA !0:dA !0:cA ] again 0:again"
    (verdict,), _ = run(node, 4, steps)
    cause = verdict["root_cause"]
    assert (cause["kind"], cause["ranks"]) == ("rank-desync", [0])
    assert (cause["confidence"], cause["observed"]) == ("likely", False)


@pytest.mark.parametrize("late", [0, 2])
def test_equal_pieces_are_not_blamed_for_a_late_rank(node, late):
    steps = f"{IN_EQUAL_PIECES} {late}:sleep stall again await"
    node.spawn(EPTRACE, *arguments(node, 4, steps, "--hang-timeout", "1.2"), env=ENVIRONMENT)
    wait_until(lambda: len({d.ring_id for d in node.dumps(of_process=False)}) == 4)
    verdict = analyze(node.out)
    assert (verdict["root_cause"]["kind"], verdict["suspects"]) == ("late-rank", [late])


def test_a_build_of_which_only_some_kernels_match_is_not_decoded(node):
    verdicts, said = run(node, 16, "narrow_indices=1 id ic id ic")
    assert [(each["status"], each["job"]["last_call"]) for each in verdicts] == [("clean", 1)]
    assert said.count("traced as any kernel") == 1


def test_no_finding_between_nodes_is_proven(node):
    steps = "low_latency_mode=0 id ic 11:sleep stall id await"
    node.spawn(EPTRACE, *arguments(node, 16, steps, "--hang-timeout", "1.2"), env=ENVIRONMENT)
    node.await_dump(trigger=Trigger.HANG)
    wait_until(lambda: len({dump.ring_id for dump in node.dumps()}) == 2 * 16)
    cause = analyze(node.out)["root_cause"]
    assert (cause["kind"], cause["ranks"], cause["confidence"]) == ("late-rank", [11], "likely")


def test_a_gpu_that_does_not_answer_costs_only_the_words(node):
    command = arguments(node, 2, "dA cA 1:sleep stall dA await", "--hang-timeout", "1.2")
    node.spawn(EPTRACE, *command, env=ENVIRONMENT | {"MOCK_FROZEN_GPU": "1"})
    wait_until(lambda: len({d.ring_id for d in node.dumps(of_process=False)}) == 2, patience_s=60)
    verdict = analyze(node.out)
    assert (verdict["root_cause"]["kind"], verdict["suspects"]) == ("late-rank", [1])
    assert "signal words" not in verdict["seen"]


@pytest.mark.parametrize(
    ("steps", "calls", "status"),
    [
        (VLLM_BATCHES, "DA rA DA rA CA rA CA rA", 0),
        ("DA DB rA rB cA cB", "DA DB rA rB cA cA", 1),
    ],
)
def test_verify_takes_the_calls(node, steps, calls, status):
    run(node, 2, steps)
    answer = eptrace("verify", "--from", node.out, "--protocol", "parity", expect=status)
    assert f'"{calls}"' in answer.stdout
