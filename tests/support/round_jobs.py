"""The jobs that play rounds.py, and what their verdicts must say, fresh or recorded."""

import os
import re
from dataclasses import dataclass

import pytest

from dump_file import Trigger
from gpu_jobs import Job
from pytorch_jobs import check_clean
from support import BUILD, ROOT, query

AT_FAULT = 3


@dataclass(frozen=True)
class Fault:
    mode: str
    scenario: str
    says: str
    kind: str = "late-rank"
    named_by_words: bool = False
    confidence: str = "proven"


@dataclass(frozen=True)
class Library:
    name: str
    variable: str  # names the Python that has it
    healthy: dict  # for a mode and a scenario, the number of groups
    faults: dict  # by a name that its recording, if any, ends in
    # Each rank compiles its own kernels, and may keep its peers waiting past the hang timeout.
    compiles: bool = False

    def marks(self):
        missing = not os.environ.get(self.variable)
        return [pytest.mark.gpu, pytest.mark.skipif(missing, reason=f"${self.variable} is not set")]

    def job(self, mode, scenario, **more):
        folders = [ROOT / "tests/support", ROOT / "tests/pytorch/jobs"]
        folders += [BUILD / "share/eptrace/repro/deepep", os.environ.get("PYTHONPATH", "")]
        variables = {"PYTHONPATH": os.pathsep.join(map(str, folders)), "HYBRID_EP_CACHE_DIR": "."}
        variables |= dict.fromkeys(
            ("PYTHONDONTWRITEBYTECODE", "OMP_NUM_THREADS", "NCCL_MAX_NCHANNELS"), "1"
        )
        variables |= {"MSCCLPP_SOCKET_IFNAME": "lo", "PYTORCH_NVML_BASED_CUDA_CHECK": "1"}
        script = ROOT / "tests" / self.name.replace("-", "_") / "job.py"
        command = (os.environ.get(self.variable, ""), script, mode, scenario)
        return Job(f"{self.name}-{mode}-{scenario}", command, variables, processes=4, **more)

    def healthy_cases(self):
        return [
            pytest.param(self.job(*case), groups, id="-".join(case))
            for case, groups in self.healthy.items()
        ]

    def faulty_cases(self):
        return [
            pytest.param(self.job(each.mode, each.scenario, stop_after=Trigger.HANG), each, id=name)
            for name, each in self.faults.items()
        ]

    def check_healthy(self, run, groups):
        verdict = run.verdict()
        wrong = re.findall(r"(\d+) of \d+ elements wrong", run.output)
        assert (run.process.returncode, wrong) == (0, ["0"] * 4)
        check_clean(verdict)
        libraries = [each["job"]["library"] for each in verdict["verdicts"]]
        assert libraries.count(self.name) == groups
        said = [line for line in run.output.splitlines() if "eptrace:" in line]
        assert not [line for line in said if not (self.compiles and " hang " in line)]


def check_fault(fault, verdict, dumps):
    cause = verdict["root_cause"]
    assert (cause["kind"], cause["ranks"]) == (fault.kind, [AT_FAULT])
    assert fault.says in cause["summary"]
    assert cause["confidence"] == fault.confidence
    if fault.named_by_words:
        waits = query(dumps, "SELECT DISTINCT rank, peer, fate FROM waits ORDER BY rank")
        assert waits == [{"rank": rank, "peer": AT_FAULT, "fate": "unsent"} for rank in range(3)]


MSCCLPP_EP = Library(
    "mscclpp-ep",
    "EPTRACE_MSCCLPP",
    {
        ("expert-major", "healthy"): 1,
        ("direct-fp8", "healthy"): 1,
        ("rank-major", "healthy"): 1,
        ("rank-major-direct", "healthy"): 1,
        ("pool", "healthy"): 1,
        ("pool-rank-major", "replicas"): 2,
    },
    {
        "stall": Fault("expert-major", "stall", "had not made call 5", named_by_words=True),
        "combine-stall": Fault("expert-major", "stall-before-combine", "had not made call 6"),
        "rank-major-stall": Fault("rank-major", "stall-before-combine", "had not made call 6"),
        "pool-stall": Fault("pool", "stall", "had not made call 5", named_by_words=True),
        "fewer-replays": Fault("expert-major", "fewer-replays", "had not made call 9"),
        "long-kernel": Fault("expert-major", "long-kernel", "spin_kernel", "stuck-kernel"),
    },
)
HYBRID_EP = Library(
    "hybrid-ep",
    "EPTRACE_HYBRID_EP",
    {
        ("plain", "healthy"): 1,
        ("plain", "replicas"): 2,
        ("unshared", "healthy"): 2,
        ("own-gather-fp8", "healthy"): 2,
        ("permuted", "healthy"): 1,
        ("fused", "healthy"): 1,
    },
    {
        "combine-stall": Fault("plain", "stall-before-combine", "had not made call 6"),
        "early-stall": Fault("plain", "early-stall", "had not made call 4"),
        "routing-stall": Fault("plain", "stall", "all-gather"),
        "stall": Fault("own-gather-fp8", "stall", "had not made call 3", named_by_words=True),
        "fewer-replays": Fault("fused", "fewer-replays", "had not made call 9"),
        "long-kernel": Fault("permuted", "long-kernel", "spin_kernel", "stuck-kernel"),
        **{
            f"long-kernel-in-{mode}-graph": Fault(
                mode, "long-kernel-in-graph", "spin_kernel", "stuck-kernel", confidence="likely"
            )
            for mode in ("permuted", "fused")
        },
    },
    compiles=True,
)
