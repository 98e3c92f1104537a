"""Dumps that four ranks of MSCCL++ EP and of HybridEP left on a real GPU."""

import pytest

from pytorch_jobs import check_clean
from round_jobs import HYBRID_EP, MSCCLPP_EP, check_fault
from support import RECORDED, analyze, query

FAULTS = {
    "mscclpp-ep-stall": MSCCLPP_EP.faults["stall"],
    "mscclpp-ep-combine-stall": MSCCLPP_EP.faults["combine-stall"],
    "mscclpp-ep-long-kernel": MSCCLPP_EP.faults["long-kernel"],
    "mscclpp-ep-fewer-replays": MSCCLPP_EP.faults["fewer-replays"],
    "mscclpp-ep-pool-stall": MSCCLPP_EP.faults["pool-stall"],
    "hybrid-ep-long-kernel": HYBRID_EP.faults["long-kernel-in-fused-graph"],
    "hybrid-ep-stall": HYBRID_EP.faults["stall"],
    "hybrid-ep-barrier-stall": HYBRID_EP.faults["combine-stall"],
    "hybrid-ep-routing-stall": HYBRID_EP.faults["routing-stall"],
    "hybrid-ep-fewer-replays": HYBRID_EP.faults["fewer-replays"],
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_named(name):
    check_fault(FAULTS[name], analyze(RECORDED / name), RECORDED / name)


def test_the_late_ranks_packets_are_of_the_dispatch_before():
    words = query(RECORDED / "mscclpp-ep-stall", "SELECT DISTINCT slot, value FROM signal_words")
    assert {word["slot"]: word["value"] for word in words} == {0: 3, 1: 3, 2: 3, 3: 2}


@pytest.mark.parametrize(
    ("library", "shape"),
    [
        ("mscclpp-ep", {"hidden": 4096, "experts": 16, "max_tokens": 16}),
        ("hybrid-ep", {"hidden": 1024, "experts": 16, "max_tokens": 512}),
    ],
)
def test_a_healthy_job_is_clean_and_has_its_shapes(library, shape):
    dumps = RECORDED / f"{library}-clean"
    verdict = analyze(dumps)
    check_clean(verdict)
    assert (verdict["job"]["library"], verdict["job"]["last_call"]) == (library, 16)
    assert query(dumps, "SELECT DISTINCT hidden, experts, max_tokens FROM calls") == [shape]
