"""Dumps that four ranks of FlashInfer left on a real GPU, by scripts/record-dumps.sh."""

import pytest

from flashinfer_jobs import ONE_SIDED, SENTINEL, TWO_SIDED, check_fault
from forged_dumps import Forged, unpack_recorded
from pytorch_jobs import check_clean
from support import RECORDED, analyze, query

FAULTS = {
    "stall": (ONE_SIDED["stall"], "proven"),
    "stall-unprobed": (ONE_SIDED["fewer-replays"], "proven"),
    "replicas-stall": (ONE_SIDED["replicas-stall"], "proven"),
    "timeout": (ONE_SIDED["stall-in-round"], "proven"),
    "two-sided-stall": (TWO_SIDED["stall"], "proven"),
    "sentinel-stall": (ONE_SIDED["stall"], "likely"),
    "two-sided-waits": (TWO_SIDED["stall-in-round"], "proven"),
    "sentinel-waits": (SENTINEL["stall-in-round"], "likely"),
    "two-sided-long-kernel": (TWO_SIDED["long-kernel-in-graph"], "likely"),
    "sentinel-long-kernel": (SENTINEL["long-kernel-in-graph"], "likely"),
    "interleaved": (ONE_SIDED["interleaved"], "proven"),
    "two-streams": (ONE_SIDED["two-streams"], "likely"),
}


def dumps(name):
    return RECORDED / f"flashinfer-{name}"


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_named(name):
    verdict = analyze(dumps(name))
    check_fault(FAULTS[name][0], verdict)
    assert verdict["root_cause"]["confidence"] == FAULTS[name][1]


@pytest.mark.parametrize(
    "name", ["stall", "stall-unprobed", "two-sided-stall", "two-sided-waits", "sentinel-waits"]
)
def test_the_words_or_probes_name_the_awaited_rank(name):
    waits = query(dumps(name), "SELECT DISTINCT rank, peer, fate FROM waits ORDER BY rank")
    assert waits == [{"rank": rank, "peer": 3, "fate": "unsent"} for rank in range(3)]


@pytest.mark.parametrize("name", ["clean", "clean-masked", "clean-two-sided"])
def test_a_healthy_job_is_clean(name):
    check_clean(analyze(dumps(name)))


def test_replicas_that_share_memory_by_descriptors_stay_apart():
    verdicts = analyze(dumps("replicas-stall"))["verdicts"]
    assert sorted((each["status"], each["job"]["ranks_seen"]) for each in verdicts) == [
        ("clean", 2),
        ("fault", 2),
    ]


def analyze_growing(name, folder, facts=b""):
    """These 0.6 jobs got wrong output. Their adapter did not yet say where the payload lies."""
    for path in unpack_recorded(f"flashinfer-{name}", folder).glob("*-rank*.eptrace"):
        Forged(path).add_fact(b"combine_payload=behind-dispatch\n" + facts).save()
    return analyze(folder)["root_cause"]


def test_a_larger_dispatch_is_named_if_a_combine_was_still_reading(tmp_path):
    cause = analyze_growing("growing", tmp_path)
    assert (cause["kind"], cause["confidence"], cause["call"]) == ("handle-aliasing", "likely", 7)
    assert "On ranks 0 and 2, that combine had not ended" in cause["summary"]


def test_without_probes_it_takes_wrong_output(tmp_path):
    assert analyze_growing("growing-unprobed", tmp_path) is None
    cause = analyze_growing("growing-unprobed", tmp_path, b"wrong_call=28\n")
    assert (cause["kind"], cause["observed"], cause["call"]) == ("handle-aliasing", True, 7)
    assert "had not ended" not in cause["summary"]
