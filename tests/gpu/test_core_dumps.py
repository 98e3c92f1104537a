"""CUDA dumps core for a kernel of ours, with the settings of docs/other-recorders.md."""

import pytest

from gpu_jobs import Job
from recorder_support import (
    CORE_FAULTS,
    CORE_SETTINGS,
    RELAY_ADAPTER,
    check_core,
    check_core_beside_dumps,
)
from support import BUILD, ROOT

pytestmark = pytest.mark.gpu


def faulty_job(name, fault, options=None):
    command = (BUILD / "tests/faulty-kernel", fault)
    return Job(name, command, CORE_SETTINGS | RELAY_ADAPTER, options, has_gate=False, alone=True)


def line_of(fault):
    lines = (ROOT / "tests/gpu/programs/faulty_kernel.cu").read_text().splitlines()
    return 1 + [line.endswith(f"/* {fault} */") for line in lines].index(True)


@pytest.mark.parametrize(
    "job", [faulty_job(f"core-{fault}", fault) for fault in CORE_FAULTS], ids=lambda job: job.name
)
def test_kernel_line_rank_and_call(job, gpu_runs):
    (core,) = gpu_runs[job].folder.glob("*.nvcudmp")
    assert core.stat().st_size < 1 << 20
    check_core(job.command[1], core, line_of(job.command[1]))


@pytest.mark.parametrize("job", [faulty_job("core-traced", "load", ())], ids=["load"])
def test_beside_the_dumps_of_a_traced_job(job, gpu_runs):
    run = gpu_runs[job]
    (core,) = run.folder.glob("*.nvcudmp")
    check_core_beside_dumps(core, run.dumps, line_of("load"))
