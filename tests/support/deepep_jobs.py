"""The scenarios of tests/deepep/job.py, and what their verdicts must say, fresh or recorded."""

import os
from dataclasses import dataclass

from dump_file import Trigger
from gpu_jobs import Job
from support import BUILD, ROOT

PYTHON = os.environ.get("EPTRACE_DEEPEP_PYTHON", "")
ALL = ("ll", "normal", "elastic")
EVERY_RANK = (0, 1, 2, 3)
# Any of these may end in an illegal access, which can stall all processes of the GPU for 30 s.
MISREAD_COUNTS = ("config-mismatch", "overlapping-calls", "graph-replay")


@dataclass(frozen=True)
class Fault:
    scenario: str
    buffers: tuple
    kind: str
    says: str
    ranks: tuple = (3,)
    hangs: tuple = ALL  # the buffers with which it cannot end by itself
    alone: tuple = ()  # those with which it may end in an illegal access


HEALTHY = {
    "healthy": ALL,
    "replayed": ALL,
    "in-pieces": ("ll",),
    "overlapped": ("ll",),
    "ordered-streams": ("ll",),
    "backward": ("normal", "elastic"),
    "growing": ("elastic",),
    "two-buffers": ("normal", "elastic"),
    "both-modes": ("ll",),
    "both-modes-cleaned": ("ll",),
    "dirty-banks-cleaned": ("ll",),
    "replicas": ALL,
}
FAULTS = [
    Fault("stall", ALL, "late-rank", "had not made call 5"),
    Fault("replicas-stall", ALL, "late-rank", "had not made call 5", ranks=(1,)),
    Fault("kill", ALL, "dead-rank", "Rank 3", alone=("normal",)),
    Fault("skip-combine", ALL, "rank-desync", "6 was a dispatch on rank 3", alone=("ll",)),
    Fault("skip-round", ALL, "rank-desync", "ended normally after 8 calls", alone=("normal",)),
    Fault("other-maximum", ("ll", "elastic"), "config-mismatch", "max_tokens in call 5", hangs=()),
    Fault("other-hidden", ALL, "config-mismatch", "hidden in call 5", hangs=()),
    Fault("other-experts", ("ll",), "config-mismatch", "experts in call 5"),
    Fault("other-blocks", ("normal",), "config-mismatch", "channels in call 5"),
    Fault("too-many-tokens", ("ll", "elastic"), "dead-rank", "Rank 3"),
    Fault("two-sends", ("ll",), "overlapping-calls", "before the hook of call 5", EVERY_RANK),
    Fault("three-sends", ("ll",), "overlapping-calls", "before the hook of call 5", EVERY_RANK),
    Fault("two-streams", ("ll",), "overlapping-calls", "another stream", EVERY_RANK),
    Fault("odd-graph", ("ll",), "graph-replay", "Call 8", EVERY_RANK),
    Fault("fewer-replays", ALL, "late-rank", "had not made call 13"),
    Fault("shorter-graph", ALL, "rank-desync", "that of rank 3 had 4"),
]


def deepep_job(buffer, scenario, suffix="", environment=None, **more):
    folders = [BUILD / "share/eptrace/repro/deepep", ROOT / "tests/pytorch/jobs"]
    path = os.pathsep.join(map(str, [*folders, os.environ.get("PYTHONPATH", "")]))
    variables = {"PYTHONPATH": path, "PYTHONDONTWRITEBYTECODE": "1", "OMP_NUM_THREADS": "1"}
    variables |= {"NCCL_MAX_NCHANNELS": "1"} | (environment or {})
    command = (PYTHON, ROOT / "tests/deepep/job.py", buffer, scenario)
    # With ranks on one GPU, NVSHMEM at times fails to open their events.
    more = {"processes": 4, "false_start": "mapping of buffer object failed"} | more
    return Job(f"{buffer}-{scenario}{suffix}", command, variables, **more)


def faulty_job(buffer, fault, **more):
    stop_after = Trigger.HANG if buffer in fault.hangs else None
    alone = buffer in fault.alone or fault.kind in MISREAD_COUNTS
    more = {"stop_after": stop_after, "alone": alone} | more
    return deepep_job(buffer, fault.scenario, **more)


def check_fault(fault, verdict):
    cause = verdict["root_cause"]
    assert verdict["job"]["library"] == "deepep"
    assert (cause["kind"], tuple(cause["ranks"])) == (fault.kind, fault.ranks)
    assert fault.says in cause["summary"]


def check_dirtied(verdict):
    """No launch shows the write, so all there is to see is wrong output or a missing signal."""
    cause = verdict["root_cause"] or {}
    assert (verdict["status"], cause.get("kind"), cause.get("confidence")) in [
        ("inconclusive", None, None),
        ("fault", "lost-signal", "likely"),
    ]
