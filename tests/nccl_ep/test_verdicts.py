"""Four ranks on a real NCCL EP: the verdict has to agree with the run's own check of its output."""

import functools
import os
import shlex
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import pytest

from dump_file import read_dumps
from nccl_ep_installations import EPOCH, INSTALLATIONS, PARITY, UNKNOWN
from support import EPTRACE, REPRO, analyze, run

pytestmark = pytest.mark.gpu

ALIASING = "handle-aliasing"
LARGE = "--experts 256 --tokens 128 --hidden 7168 --iters 5"
PYTHON_JOB = Path(__file__).with_name("python_job.py")
AT_ONCE = min(max(len(os.sched_getaffinity(0)) // 2, 1), 8)
TIMEOUT_MS = "6000"


@dataclass(frozen=True)
class Row:
    """`causes` has the root cause, or None for a clean run, for each build that it is run on."""

    name: str
    calls: str
    causes: dict
    options: str = ""
    python: bool = False


def row(calls, on_parity=None, *, name=None, options="", python=False):
    name = name or calls.replace(" ", "-")
    return Row(name, calls, {PARITY: on_parity, EPOCH: None}, options, python)


def large_row(topk, calls, cause=None):
    name = f"topk-{topk}-{calls.replace(' ', '-')}"
    return Row(name, calls, {EPOCH: cause}, f"--topk {topk} {LARGE}")


def on_both(name, cause, options):
    return Row(name, "dA cA", {PARITY: cause, EPOCH: cause}, options)


# Those that compile kernels of their own or wait for a timeout come first.
ROWS = [
    on_both("high-throughput", None, "--algo ht --iters 4"),
    large_row("8,2", "dA dB cA cB", "buffer-overlap"),
    Row("unsynced-dA-CA-rA", "dA CA rA", {EPOCH: "early-read"}),
    row("dA dB cA cB", ALIASING, name="python", python=True),
    *(row(calls, ALIASING) for calls in ["dA dB cA", "dA cA dB cA", "dA dB cA cB", "dA dB cB cA"]),
    on_both("stall", "late-rank", "--inject stall@1:4"),
    *map(row, ["dA cA", "dA cA dB cB", "dA cA cA", "DA rA cA", "dA CA rA", "DA rA CA rA"]),
    Row("unsynced-DA-rA-CA-rA", "DA rA CA rA", {EPOCH: "early-read"}),
    large_row("2,8", "dA dB cA cB"),
    large_row("8,8", "dA dB cA cB"),
    large_row("8,2", "dA cA dB cB"),
    row("[dA cA]3", name="even-graph", options="--iters 5"),
    row("[dA]2", "graph-replay", name="odd-graph"),
    Row("call-order", "dA cA", {UNKNOWN: None}),
    row("dA cA", name="python-graph", options="--graph", python=True),
    Row("python-profiler", "dA cA", {PARITY: None}, "--profile 2 --ranks 1", python=True),
]
CASES = [
    pytest.param(installation, each, id=f"{installation.build}-{each.name}")
    for installation in INSTALLATIONS
    for each in ROWS
    if installation.build in each.causes
]


@functools.cache
def has_torch():
    probe = "import importlib.util; exit(not importlib.util.find_spec('torch'))"
    return run("python3", "-c", probe).returncode == 0


def obstacle(installation, each):
    if each.python and not installation.has_bindings:
        return "this installation has no Python bindings"
    if "--profile" in each.options and not has_torch():
        return "no PyTorch"
    return None


def play(installation, each, out):
    tracing = ["--out", out, "--ring-size", "256K", "--hang-timeout", "8"]
    options = shlex.split(each.options)
    if each.python:
        command = [EPTRACE, "run", *tracing, "--", "python3", PYTHON_JOB, each.calls, *options]
        environment = {**installation.python_environment, "NCCL_EP_TIMEOUT_MS": TIMEOUT_MS}
        return run(*command, env=environment, timeout=600)
    command = [REPRO, "--library", "nccl-ep", "--layout", "expert-major", "--iters", "20"]
    command += ["--timeout-ms", TIMEOUT_MS, "--calls", each.calls, *tracing, *options]
    return run(*command, env=installation.environment, timeout=600)


@pytest.fixture(scope="module")
def runs(request, tmp_path_factory):
    """Starts all selected cases, since a run spends most of its time in setting up."""
    folder = tmp_path_factory.mktemp("runs")
    pool = ThreadPoolExecutor(AT_ONCE)
    started, unsynced = {}, {}
    for item in request.session.items:
        if item.module is not request.module:
            continue
        installation, each = item.callspec.params.values()
        if obstacle(installation, each):
            continue
        if each.name.startswith("unsynced"):
            if installation not in unsynced:
                unsynced[installation] = installation.reading_early(folder / f"h{len(unsynced)}")
            installation = unsynced[installation]
        out = folder / item.callspec.id
        started[item.callspec.id] = out, pool.submit(play, installation, each, out)
    yield started
    pool.shutdown(cancel_futures=True)


def expected_cause(installation, each):
    splits_combine = "C" in each.calls
    return (
        "early-read"
        if installation.reads_early and splits_combine
        else each.causes[installation.build]
    )


@pytest.mark.parametrize(("installation", "each"), CASES)
def test_verdict(installation, each, runs, request):
    if reason := obstacle(installation, each):
        pytest.skip(reason)
    out, future = runs[request.node.callspec.id]
    result = future.result()
    print(result.stdout[-2000:], result.stderr[-2000:])
    verdict = analyze(out)
    cause = expected_cause(installation, each)

    if not cause:
        assert (result.returncode, verdict["status"]) == (0, "clean"), verdict
    else:
        assert result.returncode in (0, 1) and verdict["status"] == "fault", verdict
        assert verdict["root_cause"]["kind"] == cause, verdict
        # Only eptrace-repro tells the tracer what its check found.
        if result.returncode and not each.python:
            assert verdict["root_cause"]["observed"], verdict
    if cause in (ALIASING, "graph-replay"):
        assert verdict["root_cause"]["confidence"] == "proven"
    if "--profile" in each.options:
        assert "torch.profiler saw 2 kernels" in result.stdout

    layers = {dump.facts["layers"] for dump in read_dumps(out)}
    if installation.build == EPOCH:
        assert layers == {"api,launch,device"}
    else:
        assert layers <= {"api,launch", "api,launch,device"}
