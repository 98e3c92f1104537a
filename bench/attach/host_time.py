"""Measures what tracing adds to the host time of an NCCL EP call.

An untraced process and one for each set of layers take turns on one CPU, so that all see the same
machine. $EPTRACE_NCCL_EP names the installed NCCL EP. docs/nccl-ep.md has the figures.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

LAYERS = ("none", "api", "api,launch", "api,device", "all")
TARGET_NS = 500
TURNS = 101


def start(build: Path, layers: str, dumps: str) -> subprocess.Popen[str]:
    tracer: list[str | Path] = [build / "bin/eptrace", "run", "--layers", layers, "--out", dumps]
    command = [*tracer, "--", build / "bench/attach/host-time"]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def request(sampler: subprocess.Popen[str]) -> None:
    print(file=sampler.stdin, flush=True)


def answer(sampler: subprocess.Popen[str]) -> float:
    assert sampler.stdout
    return float(sampler.stdout.readline() or sys.exit(f"{sampler.args!r} failed"))


def take_turn(sampler: subprocess.Popen[str]) -> float:
    request(sampler)
    return answer(sampler)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    build = parser.parse_args().build
    with tempfile.TemporaryDirectory() as dumps:
        samplers = [start(build, layers, dumps) for layers in LAYERS]
        # The first turn compiles the kernels, so all take it at once.
        for sampler in samplers:
            request(sampler)
        for sampler in samplers:
            answer(sampler)
        turns = [[take_turn(sampler) for sampler in samplers] for _ in range(TURNS)]
        for sampler in samplers:
            sampler.communicate()

    print(f"untraced    {statistics.median(turn[0] for turn in turns):6.0f} ns a call")
    for column, layers in enumerate(LAYERS[1:], 1):
        low, added, high = statistics.quantiles(turn[column] - turn[0] for turn in turns)
        print(
            f"{layers:11} {added:+6.0f} ns (quartiles {low:+.0f}, {high:+.0f}; target {TARGET_NS})"
        )


if __name__ == "__main__":
    main()
