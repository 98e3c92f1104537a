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
JITTER = "--calls 'dA dB' --iters 20 --jitter 1"


@functools.cache
def has_nccl():
    try:
        return bool(ctypes.CDLL(os.environ.get("EPREF_NCCL_LIBRARY", "libnccl.so.2")))
    except OSError:
        return False


def with_each_ring(*chosen):
    return [case.on(ring, f"--ring {ring}") for case in chosen for ring in ("mapped", "device")]


# With the kind of the last record that the rank at fault had to leave.
CRASHES = {
    **{case: (0, "TIMEOUT") for case in with_each_ring(cases.WEDGE)},
    **{case: (2, "DISP_START") for case in with_each_ring(cases.BAD_ADDRESS)},
    **{case: (0, "WAITING") for case in with_each_ring(cases.HANG)},
    **{case: (3, "COMB_END") for case in with_each_ring(cases.KILL)},
}
FAULTS = [
    *with_each_ring(cases.HAZARDS[0]),
    cases.HAZARDS[1],
    *cases.LOW_LATENCY_ONLY,
    cases.STALL,
    cases.SKIP_CALL,
    cases.CONFIG,
    cases.OVERFLOW,
    cases.HOG,
    cases.DROP_SIGNAL,
    cases.DROP_SIGNAL.on("ht-proxy", "--algo ht --transport proxy"),
    cases.TAGGED_HANG,
    Case("tagged-jitter", f"--protocol tagged {JITTER}", "handle-aliasing", cuda_error=cases.TRAP),
]
HEALTHY = [
    Case("large", LARGE),
    Case("large-flat", f"{LARGE} --algo ht --layout flat"),
    *(
        Case(
            f"ladder-{protocol}-{ranks}",
            f"--protocol {protocol} --ranks {ranks} --ladder --tokens 256 --hidden 2048",
        )
        for protocol in ("epoch", "tagged")
        for ranks in (4, 8)
    ),
    *with_each_ring(cases.HEALTHY[0]),
    *cases.HEALTHY[1:],
    *cases.healthy_modes(["direct", "proxy"]),
    Case("epoch-jitter", f"--protocol epoch {JITTER}"),
]


@pytest.fixture(scope="module")
def runs(request):
    at_once = min(10, max(2, os.cpu_count()))
    # Traps in other processes stall the GPU for a second or so, which must not look like a fault.
    with cases.start_runs(request, "cuda", at_once, timeout_ms=5000) as started:
        yield started


@pytest.mark.parametrize("case", HEALTHY, ids=by_name)
def test_healthy_run_is_right_and_clean(runs, case):
    runs.check(case)


@pytest.mark.parametrize("case", cases.healthy_modes(["nccl"]), ids=by_name)
def test_nccl_transport_is_right(runs, case):
    if not has_nccl():
        pytest.skip("no libnccl.so.2: set EPREF_NCCL_LIBRARY")
    runs.check(case)


@pytest.mark.nvcc
@pytest.mark.parametrize(
    "case",
    [Case("own-protocol", f"wedge --protocol '{OWN_PROTOCOL}'")],
    ids=by_name,
)
def test_protocol_file_runs_on_the_gpu(runs, case):
    runs.check(case)
    assert "group_parity" in runs.result(case).stdout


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


@pytest.mark.parametrize("case", FAULTS, ids=by_name)
def test_fault_gets_its_verdict(runs, case):
    runs.check(case)


@pytest.mark.parametrize("case", with_each_ring(cases.COUNTING), ids=by_name)
def test_call_numbers_survive_groups_grids_and_graphs(runs, case):
    runs.check(case)
    cases.check_call_numbers(runs.out(case))
