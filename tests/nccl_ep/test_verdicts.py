"""Four ranks on a real NCCL EP: the verdict has to agree with the run's own check of its output."""

import functools
import os
import shlex
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path

import pytest

from dump_file import read_dumps
from nccl_ep_installations import (
    COMPILED,
    EPOCH,
    INSTALLATIONS,
    NVLINK,
    PARITY,
    PULL,
    SOCKETS,
    UNKNOWN,
    Installation,
    rename_combines_wait,
    unsync_combine,
)
from support import BUILD, EPTRACE, REPRO, analyze, query, run

pytestmark = pytest.mark.gpu

ALIASING, LATE = "handle-aliasing", "late-rank"
COUNTS, BOTH = frozenset({"dispatch"}), frozenset({"dispatch", "combine"})
PYTHON_JOB = Path(__file__).with_name("python_job.py")

# Cases run side by side, stage after stage. One that compiles leaves the GPU idle, and a trap
# stalls every process on it.
COMPILES, TRAPS, PLAIN = range(3)
AT_ONCE = {COMPILES: 12, TRAPS: 7, PLAIN: 6}


@dataclass(frozen=True)
class Row:
    """`causes` has the root cause, or None for a clean run, for each build that it is run on."""

    name: str
    calls: str
    causes: dict
    options: str = ""
    compiles: bool = False
    may_trap: bool = False
    python: bool = False
    edit: Callable | None = None  # of the kernels' source
    needs: bytes | None = None
    environment: dict = field(default_factory=dict)
    signals: frozenset = frozenset()  # the ops in which probes must match every pair of ranks


def row(calls, on_parity=None, name=None, **more):
    return Row(name or calls.replace(" ", "-"), calls, {PARITY: on_parity, EPOCH: None}, **more)


def large_row(topk, calls, cause=None, **more):
    options = f"--topk {topk} --experts 256 --tokens 128 --hidden 7168 --iters 5 --ring-size 1M"
    return Row(f"topk-{topk}-{calls.replace(' ', '-')}", calls, {EPOCH: cause}, options, **more)


def with_stall(healthy, call):
    """A row that compiles its kernels, and one in which rank 1 never makes that call."""
    stalled = replace(
        healthy,
        name=f"{healthy.name}-stall",
        causes=dict.fromkeys(healthy.causes, LATE),
        options=f"{healthy.options} --inject stall@1:{call}",
        may_trap=True,
    )
    return replace(healthy, compiles=True), stalled


def new_row(name, options, calls="dA cA", **more):
    return Row(name, calls, {EPOCH: None}, options, **more)


def nvlink_row(name, calls="dA cA", options="", **more):
    options = f"--layout rank-major {options}"
    return new_row(f"nvlink{name}", options, calls, needs=NVLINK, signals=BOTH, **more)


# Two teams of two ranks, with GIN's CPU proxy over sockets between them.
OVER_SOCKETS = {
    "NCCL_LSA_TEAM_SIZE": "2",
    "NCCL_GDRCOPY_ENABLE": "1",
    "NCCL_GDRCOPY_FIFO_ENABLE": "0",
    "NCCL_GDRCOPY_SYNC_ENABLE": "0",
    "LD_LIBRARY_PATH": f"{BUILD}/tests/gdr:{os.environ.get('LD_LIBRARY_PATH', '')}",
}
SMALL = "--gin proxy --iters 3 --experts 8 --tokens 2 --topk 2"
GIN = new_row("gin", SMALL, needs=SOCKETS, environment=OVER_SOCKETS, signals=BOTH)
STORES = {"NCCL_EP_DISPATCH_LSA": "simt"}
UNPROBED = {"EPTRACE_ADAPTERS": str(Path(__file__).with_name("adapters"))}
MIXED = new_row("mixed", "", environment=UNPROBED, signals=frozenset({"combine"}))
HT = "--algo ht --iters 4"
ROWS = [
    *with_stall(row("dA cA", signals=BOTH), 4),
    *with_stall(row("dA cA", None, "ht", options=HT), 5),
    *with_stall(new_row("pull", HT, needs=PULL, environment={PULL.decode(): "1"}), 5),
    *with_stall(nvlink_row(""), 4),
    *with_stall(nvlink_row("-stores", environment=STORES), 5),
    *with_stall(new_row("start-only", "", edit=rename_combines_wait, signals=COUNTS), 4),
    *with_stall(GIN, 4),
    *with_stall(MIXED, 4),
    with_stall(replace(MIXED, name="mixed-dispatch"), 5)[1],
    replace(MIXED, name="mixed-split", calls="dA cA [dA cA]2 DA rA CA rA"),
    with_stall(new_row("ht-api", f"{HT} --layers api"), 5)[1],
    with_stall(new_row("ht-combine", HT), 4)[1],
    with_stall(nvlink_row("-masking", options="--masking --iters 3", environment=STORES), 4)[1],
    nvlink_row("-split", "DA rA CA rA", "--vary"),
    nvlink_row("-graph", "[dA dB cA cB]3", "--iters 3"),
    new_row("start-only-split", "", "[dA cA]2 DA rA CA rA", edit=rename_combines_wait),
    large_row("8,2", "dA dB cA cB", "buffer-overlap", compiles=True),
    large_row("2,8", "dA dB cA cB", compiles=True),
    Row("unsynced-dA-CA-rA", "dA CA rA", {EPOCH: "early-read"}, compiles=True, edit=unsync_combine),
    row("dA dB cA cB", ALIASING, "python", compiles=True, python=True),
    Row("profiler", "dA cA", {PARITY: None}, "--profile 2 --ranks 1", compiles=True, python=True),
    row("dA dB cA", ALIASING, may_trap=True),
    row("dA cA dB cA", ALIASING, may_trap=True),
    row("dA dB cA cB", ALIASING),
    row("dA cA dB cB"),
    row("dA CA rA"),
    large_row("8,2", "dA cA dB cB"),
    large_row("8,8", "dA dB cA cB"),
    Row("unsynced-DA-rA-CA-rA", "DA rA CA rA", {EPOCH: "early-read"}, edit=unsync_combine),
    row("dA cA", None, "python-graph", options="--graph", python=True),
    row("[dA]2", "graph-replay", "odd-graph"),
    row("dA dB cB cA", ALIASING),
    *map(row, ["dA cA cA", "DA rA cA", "DA rA CA rA"]),
    Row("call-order", "dA cA", {UNKNOWN: None}),
]


@dataclass(frozen=True, eq=False)
class Case:
    installation: Installation
    row: Row

    @property
    def name(self):
        return f"{Path(self.installation.place).name}-{self.row.name}"

    @property
    def cause(self):
        if self.installation.reads_early and "C" in self.row.calls:
            return "early-read"
        return self.row.causes[self.installation.build]

    @property
    def stage(self):
        if self.row.may_trap and self.cause:
            return TRAPS
        return COMPILES if self.row.compiles else PLAIN

    @property
    def obstacle(self):
        if self.row.python and not self.installation.has_bindings:
            return "this installation has no Python bindings"
        if "--profile" in self.row.options and not has_torch():
            return "no PyTorch"
        return None


CASES = [
    Case(installation, each)
    for each in ROWS
    for installation in INSTALLATIONS
    if installation.build in each.causes and each.needs in {None, *installation.features}
]


@functools.cache
def has_torch():
    probe = "import importlib.util; exit(not importlib.util.find_spec('torch'))"
    return run("python3", "-c", probe).returncode == 0


def play(case, installation, out):
    """A run that should not hang gets time enough for a GPU that is crowded."""
    each = case.row
    timeout_s = (10 if each.needs == SOCKETS else 6) if case.cause in (ALIASING, LATE) else 40
    tracing = ["--out", out, "--ring-size", "64K", "--hang-timeout", timeout_s + 2]
    options = shlex.split(each.options)
    if each.python:
        command = [EPTRACE, "run", *tracing, "--", "python3", PYTHON_JOB, each.calls, *options]
        environment = {**installation.python_environment, "NCCL_EP_TIMEOUT_MS": f"{timeout_s}000"}
        return run(*command, env=environment, timeout=600)
    command = [REPRO, "--library", "nccl-ep", "--layout", "expert-major", "--iters", "10"]
    command += ["--timeout-ms", timeout_s * 1000, "--calls", each.calls, *tracing, *options]
    return run(*command, env=installation.environment | each.environment, timeout=600)


class Runs:
    """Starts all selected cases of a stage when the first of them is asked for."""

    def __init__(self, cases, folder, headers):
        self.cases, self.folder, self.headers = cases, folder, headers
        self.pools, self.futures, self.edited = {}, {}, {}

    def out(self, case):
        return self.folder / case.name / "dumps"

    def installation_for(self, case):
        key = installation, edit = case.installation, case.row.edit
        if edit and key not in self.edited:
            self.edited[key] = installation.edited(self.headers / str(len(self.edited)), edit)
        return self.edited.get(key, installation)

    def result(self, wanted):
        if wanted.stage not in self.pools:
            pool = self.pools[wanted.stage] = ThreadPoolExecutor(AT_ONCE[wanted.stage])
            for case in self.cases:
                if case.stage == wanted.stage and not case.obstacle:
                    installation = self.installation_for(case)
                    self.futures[case] = pool.submit(play, case, installation, self.out(case))
        return self.futures[wanted].result()


@pytest.fixture(scope="module", name="runs")
def runs_fixture(request, tmp_path_factory):
    ours = [item for item in request.session.items if item.module is request.module]
    folder = Path(os.environ.get("EPTRACE_KEEP") or tmp_path_factory.mktemp("runs")).resolve()
    cases = [item.callspec.params["case"] for item in ours]
    runs = Runs(cases, folder, tmp_path_factory.mktemp("headers"))
    yield runs
    for pool in runs.pools.values():
        pool.shutdown(cancel_futures=True)


@pytest.mark.parametrize("case", sorted(CASES, key=lambda c: c.stage), ids=lambda c: c.name)
def test_verdict(case, runs):
    if case.obstacle:
        pytest.skip(case.obstacle)
    result = runs.result(case)
    print(result.stdout[-2000:], result.stderr[-2000:])
    runs.out(case).mkdir(parents=True, exist_ok=True)
    runs.out(case).with_name("log").write_text(result.stdout + result.stderr)
    verdict = analyze(runs.out(case))

    if not case.cause:
        assert (result.returncode, verdict["status"]) == (0, "clean"), verdict
    else:
        assert result.returncode in (0, 1) and verdict["status"] == "fault", verdict
        assert verdict["root_cause"]["kind"] == case.cause, verdict
        # Only eptrace-repro tells the tracer what its check found.
        if result.returncode and not case.row.python:
            assert verdict["root_cause"]["observed"], verdict
    if case.cause in (ALIASING, "graph-replay"):
        assert verdict["root_cause"]["confidence"] == "proven"
    if "--profile" in case.row.options:
        assert "torch.profiler saw 2 kernels" in result.stdout

    if case.cause == LATE:
        assert verdict["root_cause"]["ranks"] == [1], verdict
    if case.cause == LATE and case.row.needs == PULL:
        waits = query(runs.out(case), "SELECT DISTINCT peer, fate FROM waits")
        assert waits == [{"peer": 1, "fate": "unsent"}]
    check_depth(case, runs.out(case))


def check_depth(case, dumps):
    layers = {d.facts["layers"] for d in read_dumps(dumps) if not d.of_process}
    if COMPILED not in case.installation.features or "--layers" in case.row.options:
        assert layers <= {"api", "api,launch", "api,launch,device"}
        return
    assert layers == {"api,launch,device"}
    sql = """SELECT op, count(DISTINCT rank * 4 + peer) AS pairs
        FROM matches JOIN calls USING (verdict, rank, call) WHERE outcome = 'ok' GROUP BY op"""
    assert {row["op"] for row in query(dumps, sql) if row["pairs"] == 16} >= case.row.signals
