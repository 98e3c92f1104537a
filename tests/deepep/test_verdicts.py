"""The installed DeepEP with four ranks on a GPU: each verdict has to agree with what was done."""

import os
import re
from pathlib import Path

import pytest

from deepep_jobs import FAULTS, HEALTHY, PYTHON, check_dirtied, check_fault, deepep_job, faulty_job
from dump_file import Trigger, read_dumps
from gpu_jobs import HANG_TIMEOUT_S, Runs
from pytorch_jobs import check_clean
from support import query

pytestmark = [
    pytest.mark.gpu,
    pytest.mark.skipif(not PYTHON, reason="$EPTRACE_DEEPEP_PYTHON names no Python"),
]

UNPROBED = ("--layers", "api,launch")
PATIENT = ("--hang-timeout", "300")
# Ranks that compile or start on a busy machine can drift past this timeout, and then hang.
TIMED = {"environment": {"JOB_TIMEOUT_S": "5"}, "options": PATIENT, "false_start": " timeout, "}
STALL = FAULTS[0]


def cases(*pairs):
    return [pytest.param(*pair, id=pair[0].name) for pair in pairs]


@pytest.fixture(scope="session", name="compiled", autouse=True)
def compiled_fixture(request, tmp_path_factory):
    """Fills V2's cache, since ranks that compile on a busy machine drift seconds apart.

    One that $EPTRACE_CACHE_DIR names is taken as it is, unless it is empty.
    """
    if not any("elastic" in test.name for test in request.session.items):
        return
    for variable in ("EPTRACE_CACHE_DIR", "EP_JIT_CACHE_DIR"):
        os.environ.setdefault(variable, str(tmp_path_factory.mktemp("kernels")))
    if any(Path(os.environ["EPTRACE_CACHE_DIR"]).glob("probes-*/*")):
        return
    plain = {"options": PATIENT}
    jobs = [deepep_job("elastic", name, **plain) for name in ("backward", "growing", "wider")]
    jobs += [
        deepep_job("elastic", "replayed", **plain),
        deepep_job("elastic", "replicas", **plain),
        deepep_job("elastic", "healthy", "-unprobed", options=PATIENT + UNPROBED),
        deepep_job("elastic", "healthy", "-timed", **TIMED),
    ]
    Runs(jobs, tmp_path_factory.mktemp("compiling")).run_batch(jobs)


def wrong_elements(run):
    return [int(count) for count in re.findall(r"(\d+) of [1-9]\d* elements wrong", run.output)]


@pytest.mark.parametrize(
    ("job", "name"),
    cases(*[(deepep_job(each, name), name) for name, kinds in HEALTHY.items() for each in kinds]),
)
def test_a_healthy_job_is_clean(gpu_runs, job, name):
    run = gpu_runs[job]
    verdict = run.verdict()
    assert (run.process.returncode, wrong_elements(run)) == (0, [0] * 4)
    check_clean(verdict)
    groups = 2 if re.match("two-|both-|replicas", name) else 1
    assert [each["job"]["library"] for each in verdict["verdicts"]] == ["deepep"] * groups
    assert ("device" in verdict["job"]["layers"]) == job.name.startswith("elastic")
    assert "eptrace:" not in run.output


@pytest.mark.parametrize(
    ("job", "fault"),
    cases(
        *[(faulty_job(each, fault), fault) for fault in FAULTS for each in fault.buffers],
        (faulty_job("elastic", STALL, suffix="-unprobed", options=UNPROBED), STALL),
    ),
)
def test_a_fault_is_named(gpu_runs, job, fault):
    run = gpu_runs[job]
    verdict = run.verdict()
    check_fault(fault, verdict)
    if not job.stop_after:
        assert verdict["root_cause"]["observed"] == any(wrong_elements(run))
    if fault.kind == "late-rank":
        assert verdict["root_cause"]["confidence"] == "proven"
        # The words, or the probes, name it by themselves.
        assert query(run.dumps, "SELECT DISTINCT peer, fate FROM waits") == [
            {"peer": fault.ranks[0], "fate": "unsent"}
        ]
        began_ns = int((run.folder / "fault").read_text())
        dumped_ns = min(d.time_ns for d in read_dumps(run.dumps) if d.trigger == Trigger.HANG)
        assert dumped_ns - began_ns < (HANG_TIMEOUT_S + 2) * 1e9


@pytest.mark.parametrize(
    "job",
    [deepep_job("elastic", "stall", "-timed", stop_after=Trigger.TIMEOUT, alone=True, **TIMED)],
    ids=["elastic-timed"],
)
def test_a_timeout_is_recorded(gpu_runs, job):
    run = gpu_runs[job]
    check_fault(STALL, run.verdict())
    assert query(run.dumps, "SELECT DISTINCT peer, ending FROM waits") == [
        {"peer": 3, "ending": "timeout"}
    ]


@pytest.mark.parametrize(
    "job",
    [deepep_job("ll", "dirty-banks", stop_after=Trigger.HANG, alone=True)],
    ids=["ll-dirtied"],
)
def test_banks_that_the_job_wrote_to_blame_no_rank(gpu_runs, job):
    check_dirtied(gpu_runs[job].verdict())
