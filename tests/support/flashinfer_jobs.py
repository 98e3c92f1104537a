"""The scenarios of tests/flashinfer/job.py, and what their verdicts must say, fresh or recorded."""

import os
from dataclasses import dataclass
from pathlib import Path

from dump_file import Trigger
from gpu_jobs import Job
from support import ROOT

PYTHON = os.environ.get("EPTRACE_FLASHINFER_PYTHON", "")
SITES = [Path(each) for each in os.environ.get("EPTRACE_FLASHINFER_SITES", "").split()]
UNPROBED = ("--layers", "api,launch")
EVERY_RANK = (0, 1, 2, 3)


@dataclass(frozen=True)
class Fault:
    kind: str
    says: str
    ranks: tuple = (3,)
    alone: bool = False  # it may end in an illegal access


ONE_SIDED = {
    "stall": Fault("late-rank", "had not made call 5"),
    "stall-in-round": Fault("late-rank", "had not made call 6"),
    "fewer-replays": Fault("late-rank", "had not made call 9"),
    "replicas-stall": Fault("late-rank", "had not made call 5", ranks=(1,)),
    "kill": Fault("dead-rank", "Rank 3"),
    "skip-combine": Fault("rank-desync", "6 was a dispatch on rank 3"),
    "other-maximum": Fault("config-mismatch", "max_tokens in call 5"),
    "interleaved": Fault("handle-aliasing", "calls 7 and 8 both combined", EVERY_RANK),
    "two-streams": Fault("handle-aliasing", "Two streams", EVERY_RANK, alone=True),
}
TWO_SIDED = {
    "stall": Fault("late-rank", "had not made call 3"),
    "stall-in-round": Fault("late-rank", "had not made call 6"),
    "fewer-replays": Fault("late-rank", "had not made call 5"),
    "skip-combine": Fault("rank-desync", "ank 3"),
    "long-kernel-in-graph": Fault("stuck-kernel", "spin_kernel"),
}
SENTINEL = {
    **{name: ONE_SIDED[name] for name in ("stall", "stall-in-round", "fewer-replays")},
    "long-kernel-in-graph": TWO_SIDED["long-kernel-in-graph"],
}


def variables_for(site):
    """`site` is a wheel's folder, named by its release, or None for what the Python has."""
    folders = [site, ROOT / "tests/pytorch/jobs", os.environ.get("PYTHONPATH")]
    return {"PYTHONPATH": os.pathsep.join(map(str, filter(None, folders))), "OMP_NUM_THREADS": "1"}


def flashinfer_job(site, kind, scenario, suffix="", timeout_s=100, **more):
    variables = variables_for(site) | {"JOB_TIMEOUT_S": str(timeout_s)}
    name = f"{site.name[:3] if site else 'own'}-{kind}-{scenario}{suffix}"
    command = (PYTHON, "-B", ROOT / "tests/flashinfer/job.py", kind, scenario)
    return Job(name, command, variables, processes=4, **more)


def faulty_job(site, kind, scenario, fault, **more):
    more = {"stop_after": Trigger.HANG, "alone": fault.alone} | more
    return flashinfer_job(site, kind, scenario, **more)


def check_fault(fault, verdict):
    cause = verdict["root_cause"]
    assert verdict["job"]["library"] == "flashinfer"
    assert (cause["kind"], tuple(cause["ranks"])) == (fault.kind, fault.ranks)
    assert fault.says in cause["summary"]
