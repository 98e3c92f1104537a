"""FlashInfer with four ranks on a GPU: each verdict has to agree with what was done."""

import re

import pytest

from dump_file import FEATURE_LONG_WAITS, Trigger, read_dumps
from flashinfer_jobs import (
    ONE_SIDED,
    PYTHON,
    SENTINEL,
    SITES,
    TWO_SIDED,
    UNPROBED,
    check_fault,
    faulty_job,
    flashinfer_job,
    variables_for,
)
from pytorch_jobs import check_clean
from support import EPTRACE, ROOT, query
from support import run as run_command

pytestmark = [
    pytest.mark.gpu,
    pytest.mark.skipif(not PYTHON, reason="$EPTRACE_FLASHINFER_PYTHON names no Python"),
]

RELEASES = SITES or [None]
NEWER = [site for site in SITES if not site.name.startswith("0.6")]
WITHOUT_PROBES = {"suffix": "-unprobed", "options": UNPROBED}
ALSO_WITHOUT_PROBES = ("stall", "stall-in-round", "fewer-replays", "skip-combine", "interleaved")
HEALTHY = [
    job
    for site in RELEASES
    for job in (
        flashinfer_job(site, "one-sided", "healthy"),
        flashinfer_job(site, "one-sided", "healthy", **WITHOUT_PROBES),
        flashinfer_job(site, "one-sided", "masked"),
        flashinfer_job(site, "two-sided", "growing"),
    )
]
HEALTHY += [
    flashinfer_job(site, kind, "growing") for site in NEWER for kind in ("one-sided", "sentinel")
]
FAULTY = [
    (faulty_job(site, kind, name, faults[name], **more), faults[name])
    for site in RELEASES
    for kind, faults, names, more in (
        ("one-sided", ONE_SIDED, ONE_SIDED, {}),
        ("one-sided", ONE_SIDED, ALSO_WITHOUT_PROBES, WITHOUT_PROBES),
        ("two-sided", TWO_SIDED, TWO_SIDED, {}),
        ("sentinel", SENTINEL, SENTINEL if site in NEWER else (), {}),
    )
    for name in names
]
# Before 0.7, the timeout is always 300 s.
TIMED = [
    flashinfer_job(
        *(site, "one-sided", "stall-in-round", "-timed", 2),
        options=("--hang-timeout", "300"),
        stop_after=Trigger.TIMEOUT,
        alone=True,
    )
    for site in NEWER
]


@pytest.fixture(scope="session", name="compiled", autouse=True)
def compiled_fixture(tmp_path_factory):
    """Fills FlashInfer's cache, which takes far longer than a job may to start."""
    command = (PYTHON, "-B", ROOT / "tests/flashinfer/users.py")
    tracer = (EPTRACE, "run", "--out", tmp_path_factory.mktemp("compiling"), "--")
    for site in RELEASES:
        for before in ((), tracer):
            run_command(*before, *command, env=variables_for(site), timeout=3600, expect=0)


def run_of(gpu_runs, job):
    run = gpu_runs[job]
    if "sentinel" in job.name and "sentinel protocol disabled" in run.output:
        pytest.skip("FlashInfer has no sentinel kernels for this GPU")
    return run


@pytest.mark.parametrize("job", HEALTHY, ids=lambda job: job.name)
def test_a_healthy_job_is_clean(gpu_runs, job):
    run = run_of(gpu_runs, job)
    verdict = run.verdict()
    assert run.process.returncode == 0
    assert re.findall(r"(\d+) elements wrong", run.output) == ["0"] * 4
    check_clean(verdict)
    groups = 2 if "two-sided" in job.name else 1
    assert [each["job"]["library"] for each in verdict["verdicts"]] == ["flashinfer"] * groups
    one_sided = "one-sided" in job.name
    assert ("device" in verdict["job"]["layers"]) == (one_sided and job.options != UNPROBED)
    rings = [dump for dump in read_dumps(run.dumps) if not dump.of_process]
    assert {bool(ring.may_ignore & FEATURE_LONG_WAITS) for ring in rings} == {not one_sided}
    assert "eptrace:" not in run.output


@pytest.mark.parametrize(("job", "fault"), FAULTY, ids=[job.name for job, _ in FAULTY])
def test_a_fault_is_named(gpu_runs, job, fault):
    run = run_of(gpu_runs, job)
    verdict = run.verdict()
    check_fault(fault, verdict)
    if fault.kind == "late-rank":
        confidence = "likely" if "sentinel" in job.name else "proven"
        assert verdict["root_cause"]["confidence"] == confidence
        # The words, or the probes, name it by themselves.
        assert query(run.dumps, "SELECT DISTINCT peer, fate FROM waits") == [
            {"peer": fault.ranks[0], "fate": "unsent"}
        ]


@pytest.mark.parametrize("job", TIMED, ids=lambda job: job.name)
def test_a_timeout_is_recorded(gpu_runs, job):
    run = gpu_runs[job]
    check_fault(ONE_SIDED["stall-in-round"], run.verdict())
    assert {"peer": 3, "ending": "timeout"} in query(run.dumps, "SELECT peer, ending FROM waits")
