"""Dumps that four ranks of DeepEP left on a real GPU, by scripts/record-dumps.sh."""

import pytest

from deepep_jobs import FAULTS, check_dirtied, check_fault
from pytorch_jobs import check_clean
from support import RECORDED, analyze, query

BY_SCENARIO = {fault.scenario: fault for fault in FAULTS}
STALLS = ("ll-stall", "intranode-stall", "v2-stall", "v2-stall-unprobed")
SCENARIOS = dict.fromkeys(STALLS, "stall") | {
    "config-mismatch": "other-maximum",
    "other-channels": "other-blocks",
    "replicas-stall": "replicas-stall",
    "intranode-kill": "kill",
    "v2-skipped-combine": "skip-combine",
    "fewer-replays": "fewer-replays",
    "shorter-graph": "shorter-graph",
    "odd-graph": "odd-graph",
    "two-sends": "two-sends",
    "two-streams": "two-streams",
}


def dumps(name):
    return RECORDED / f"deepep-{name}"


@pytest.mark.parametrize("name", SCENARIOS)
def test_a_fault_is_named(name):
    verdict = analyze(dumps(name))
    check_fault(BY_SCENARIO[SCENARIOS[name]], verdict)
    assert verdict["root_cause"]["confidence"] == ("likely" if "streams" in name else "proven")


@pytest.mark.parametrize("name", STALLS)
def test_the_words_or_probes_name_the_awaited_rank(name):
    waits = query(dumps(name), "SELECT DISTINCT rank, peer, fate FROM waits ORDER BY rank")
    assert waits == [{"rank": rank, "peer": 3, "fate": "unsent"} for rank in range(3)]


@pytest.mark.parametrize("name", ["clean", "clean-intranode", "clean-v2"])
def test_a_healthy_job_is_clean(name):
    check_clean(analyze(dumps(name)))


def test_no_signal_is_lost_in_a_barrier_that_a_rank_met_in_another_op():
    verdict = analyze(dumps("v2-skipped-combine"))
    assert [finding["kind"] for finding in verdict["findings"]] == ["rank-desync"]


def test_ranks_that_compiled_past_a_peers_timeout_are_all_late():
    """Rank 2 gave up in the first barrier. The others passed it, and waited for rank 2's counts.

    Rank 3 then trapped with no record of a timeout. Some of the later dumps are missing.
    """
    cause = analyze(dumps("v2-late-start"))["root_cause"]
    assert (cause["kind"], cause["ranks"]) == ("late-rank", [0, 3])


@pytest.mark.parametrize("name", ["v2-late-start", "v2-skipped-combine"])
def test_an_arrival_at_a_barrier_is_no_count_sent_elsewhere(name):
    fates = query(dumps(name), "SELECT fate FROM waits WHERE peer IS NOT NULL")
    assert fates == [{"fate": "unsent"}] * 3


def test_banks_that_the_job_wrote_to_blame_no_rank():
    check_dirtied(analyze(dumps("dirtied")))
