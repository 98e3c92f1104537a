"""One of four PyTorch ranks goes wrong: the verdict has to give the kind, rank and kernel."""

import re

import pytest

from dump_file import Trigger
from pytorch_jobs import (
    ALGORITHMS,
    FAULTS,
    NEEDS_RANKS,
    OWN_KERNEL,
    WHEELS,
    candidates,
    check_fault,
    python_job,
)

pytestmark = NEEDS_RANKS

MODES = ["eager", "graph"]
TORCHRUN = ["-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]


def case(prefix, fault, mode, *algorithm, **more):
    strays = fault == "illegal-access"
    if fault == "skip-step":
        # A busy machine takes seconds to end a Python, and until then that rank is only late.
        more["options"] = ("--hang-timeout", "10")
    job = python_job(
        "-".join([prefix, *algorithm, mode, fault]),
        "faulty.py",
        *(fault, FAULTS[fault][1], mode, *algorithm),
        alone=strays,
        stop_after=Trigger.CUDA_ERROR if strays else Trigger.HANG,
        **more,
    )
    return pytest.param(fault, job, id=job.name)


def cases_beside_experts():
    """Each fault is made eagerly and from a graph, on each wheel and with each algorithm."""
    for w, wheel in enumerate(WHEELS):
        for a, algorithm in enumerate(ALGORITHMS):
            for f, fault in enumerate(FAULTS):
                yield case(
                    f"{wheel.build}{w}", fault, MODES[(w + a + f) % 2], algorithm, wheel=wheel
                )


@pytest.mark.parametrize(
    ("fault", "job"),
    [case("plain", fault, mode) for mode in MODES for fault in FAULTS]
    + [
        case("torchrun", fault, "eager", launcher=[*TORCHRUN, "--nproc-per-node=4"])
        for fault in ("spin", "kill")
    ],
)
def test_with_nccl_alone(fault, job, gpu_runs):
    run = gpu_runs[job]
    check_fault(fault, run.verdict(), run.dumps)


@pytest.mark.parametrize(
    ("fault", "job"),
    [case("exact", fault, "graph", options=("--exact",)) for fault in ("spin", "illegal-access")],
)
def test_exact_names_the_very_kernel(fault, job, gpu_runs):
    run = gpu_runs[job]
    check_fault(fault, run.verdict(), run.dumps)
    assert candidates(run.dumps, FAULTS[fault][1]) == [OWN_KERNEL]


@pytest.mark.parametrize(("fault", "job"), list(cases_beside_experts()))
def test_beside_nccl_ep(fault, job, gpu_runs):
    run = gpu_runs[job]
    check_fault(fault, run.verdict(), run.dumps)


ENDED = python_job(
    "end-on-hang",
    "faulty.py",
    *("sleep", 0, "graph", "low-latency"),
    wheel=WHEELS[-1] if WHEELS else None,
    options=("--end-on-hang",),
)


@pytest.mark.parametrize("job", [ENDED], ids=[ENDED.name])
def test_a_hung_job_is_ended_with_the_verdict_in_its_log(job, gpu_runs):
    run = gpu_runs[job]
    assert run.process.returncode == 124
    assert "Root cause: late rank" in run.output
    assert re.search(r"faulty\.py:\d+", run.output) and "go_wrong" in run.output
