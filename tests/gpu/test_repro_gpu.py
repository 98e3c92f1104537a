"""Several ranks on real GPUs, from eptrace-repro to the verdict."""

import ctypes
import functools
import os

import pytest

import repro_cases as cases
from repro_cases import Case, by_name, query
from support import ROOT

pytestmark = [pytest.mark.gpu, pytest.mark.mpi]

OWN_PROTOCOL = ROOT / "tests" / "data" / "group_parity.h"
LARGE = "--ranks 16 --experts 128 --hidden 2048 --topk 8 --tokens 128 --iters 2"
JITTER = "--ranks 2 --calls 'dA dB' --iters 50 --jitter 1"


@functools.cache
def has_nccl():
    """Older ones refuse ranks that share a GPU."""
    version = ctypes.c_int()
    try:
        nccl = ctypes.CDLL(os.environ.get("EPREF_NCCL_LIBRARY", "libnccl.so.2"))
    except OSError:
        return False
    return nccl.ncclGetVersion(ctypes.byref(version)) == 0 and version.value >= 23007


def with_each_ring(*chosen):
    return [case.on(ring, f"--ring {ring}") for case in chosen for ring in ("mapped", "device")]


# With the kind of the last record that the rank at fault had to leave.
CRASHES = {
    **{case: (0, "TIMEOUT") for case in with_each_ring(cases.WEDGE)},
    **{case: (2, "DISP_START") for case in with_each_ring(cases.BAD_ADDRESS)},
    **{case: (0, "WAITING") for case in with_each_ring(cases.HANG)},
    **{case: (3, "COMB_END") for case in with_each_ring(cases.KILL)},
}
SILENT_FAULTS = [
    *with_each_ring(cases.HAZARDS[0]),
    cases.HAZARDS[1],
    *(case for case in cases.FAULTS if not case.times_out),
]
# Two ranks, since each trap stops the whole GPU for a while; the CPU tests have four.
TIMEOUTS = [
    Case(
        "tagged-jitter",
        f"--protocol tagged {JITTER}",
        "handle-aliasing",
        effects=("overwritten-signal",),
        cuda_error=cases.TRAP,
    ),
    cases.TAGGED_HANG.on("2", "--ranks 2", ranks=(0, 1)),
    cases.STALL.on("2", "--ranks 2", waiters=(0,)),
    cases.SKIP_CALL.on("2", "--ranks 2", ranks=None),
    *(case.on("2", "--ranks 2") for case in (cases.HOG, cases.LATE_CLEAN, cases.DROP_SIGNAL)),
    cases.DROP_SIGNAL.on("ht-proxy", "--ranks 2 --algo ht --transport proxy"),
    cases.SKIP_CLEAN.on("2", "--ranks 2 --iters 2"),
    cases.MASK,
]
HEALTHY = [
    *with_each_ring(cases.HEALTHY[0]),
    *cases.HEALTHY[1:],
    *cases.healthy_modes(["direct", "proxy"]),
    Case("epoch-jitter", f"--protocol epoch {JITTER}"),
]
AT_SCALE = [
    *(
        Case(
            f"ladder-{protocol}-{ranks}",
            f"--protocol {protocol} --ranks {ranks} --ladder --tokens 256 --hidden 2048",
        )
        for protocol in ("epoch", "tagged")
        for ranks in (8, 4)
    ),
    Case("large", LARGE),
    Case("large-flat", f"{LARGE} --algo ht --layout flat"),
]


@pytest.fixture(scope="module")
def runs(request):
    """Every process that spins on the GPU slows all others down, so few run at a time."""

    def weigh(case):
        return case.rank_count * 3 // 2 if case.times_out else case.rank_count

    with cases.start_runs(request, "cuda", timeout_ms=2500, room=12, weigh=weigh) as started:
        yield started


@pytest.mark.nvcc
@pytest.mark.parametrize(
    "case", [Case("own-protocol", f"wedge --protocol '{OWN_PROTOCOL}'")], ids=by_name
)
def test_protocol_file_runs_on_the_gpu(runs, case):
    runs.check(case)
    assert "group_parity" in runs.result(case).stdout


@pytest.mark.parametrize("case", HEALTHY, ids=by_name)
def test_healthy_run_is_right_and_clean(runs, case):
    runs.check(case)


@pytest.mark.parametrize("case", cases.healthy_modes(["nccl"]), ids=by_name)
def test_nccl_transport_is_right(runs, case):
    if not has_nccl():
        pytest.skip("no NCCL 2.30.7 or later: set EPREF_NCCL_LIBRARY")
    runs.check(case)


@pytest.mark.parametrize("case", with_each_ring(cases.COUNTING), ids=by_name)
def test_call_numbers_survive_groups_grids_and_graphs(runs, case):
    runs.check(case)
    cases.check_call_numbers(runs.out(case))


@pytest.mark.parametrize("case", SILENT_FAULTS, ids=by_name)
def test_fault_without_an_error_gets_its_verdict(runs, case):
    runs.check(case)


@pytest.mark.parametrize("case", AT_SCALE, ids=by_name)
def test_many_ranks_and_tokens_are_right_and_clean(runs, case):
    runs.check(case)


@pytest.mark.parametrize("case", CRASHES, ids=by_name)
def test_dump_holds_the_last_event_before_the_fault(runs, case):
    runs.check(case)
    rank, kind = CRASHES[case]
    last_call = query(
        runs.out(case),
        f"SELECT kind FROM events WHERE rank = {rank} AND detail IS NULL AND call ="
        f" (SELECT max(call) FROM events WHERE rank = {rank} AND detail IS NULL)",
    )
    assert (kind,) in last_call


@pytest.mark.parametrize("case", TIMEOUTS, ids=by_name)
def test_timeout_gets_its_verdict(runs, case):
    runs.check(case)
