"""Dumps that four ranks left on a real GPU: with release 0.1, and by scripts/record-dumps.sh."""

import pytest

import repro_cases as cases
from pytorch_jobs import FAULTS, OWN_KERNEL, candidates, check_clean, check_fault
from support import RECORDED, analyze, query


def test_wedge():
    verdict = analyze(RECORDED / "wedge")
    cases.check_verdict(cases.WEDGE, verdict, "cuda")
    assert verdict["root_cause"]["confidence"] == "proven"


def test_illegal_access():
    verdict = analyze(RECORDED / "illegal-access")
    cases.check_verdict(cases.BAD_ADDRESS, verdict, "cuda")
    assert verdict["waiters"] == [0, 1, 3]


@pytest.mark.parametrize(
    ("name", "case"),
    [
        ("tagged-hang", cases.TAGGED_HANG.on("2", "--ranks 2", ranks=(0, 1))),
        ("late-clean", cases.LATE_CLEAN),
        ("hog", cases.HOG),
    ],
)
def test_the_reference_librarys_kernel_is_not_taken_for_a_stuck_one(name, case):
    cases.check_verdict(case, analyze(RECORDED / name), "cuda")


def recorded(kind):
    return [RECORDED / f"torch-{kind}", *sorted(RECORDED.glob(f"torch-{kind}-*"))]


@pytest.mark.parametrize(
    ("fault", "dumps"),
    [
        pytest.param(fault, dumps, id=dumps.name)
        for fault, (kind, _) in FAULTS.items()
        for dumps in recorded(kind)
    ],
)
def test_fault_of_a_pytorch_job(fault, dumps):
    check_fault(fault, analyze(dumps), dumps)


@pytest.mark.parametrize(
    "name", ["torch-stuck-kernel", "torch-stuck-kernel-exact", "torch-illegal-access"]
)
def test_the_very_kernel_is_named(name):
    verdict = analyze(RECORDED / name)
    assert verdict["root_cause"]["confidence"] == "proven"
    assert candidates(RECORDED / name, verdict["culprits"][0]["job_rank"]) == [OWN_KERNEL]


def test_a_call_whose_first_block_has_ended_is_still_open():
    sql = "SELECT DISTINCT open_call FROM ranks WHERE probed"
    assert query(RECORDED / "torch-collective-order-low-latency", sql) == [{"open_call": 17}]


@pytest.mark.parametrize("dumps", recorded("clean"), ids=lambda dumps: dumps.name)
def test_healthy_pytorch_job(dumps):
    check_clean(analyze(dumps))


@pytest.mark.parametrize(
    ("name", "awaited"), [("torch-late-rank-prebuilt", 0), ("torch-illegal-access-prebuilt", 3)]
)
def test_signal_words_name_the_awaited_rank_where_kernels_have_no_probes(name, awaited):
    waits = query(
        RECORDED / name,
        "SELECT rank, peer, fate, proven FROM waits JOIN ranks USING (verdict, rank)"
        " WHERE NOT probed ORDER BY rank",
    )
    assert waits == [
        {"rank": rank, "peer": awaited, "fate": "unsent", "proven": 1}
        for rank in range(4)
        if rank != awaited
    ]
