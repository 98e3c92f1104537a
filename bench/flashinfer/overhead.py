"""overhead.py BUILD PYTHON: times a round of FlashInfer's all-to-all, traced and untraced.

All processes start together, and then take turns on the GPU.
"""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

KINDS, TOKENS, PROCESSES, TURNS = ("one-sided", "two-sided", "sentinel"), (1, 128), 2, 9
HERE = Path(__file__).parent


def start(command: list[str]) -> "subprocess.Popen[str]":
    path = os.pathsep.join([str(HERE / "../../tests/flashinfer"), os.environ.get("PYTHONPATH", "")])
    return subprocess.Popen(
        command,
        env=os.environ | {"PYTHONPATH": path, "FLASHINFER_LOGGING_LEVEL": "warning"},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )


def sample(process: "subprocess.Popen[str]", tokens: int) -> float:
    assert process.stdin and process.stdout
    print(tokens, file=process.stdin, flush=True)
    return float(process.stdout.readline())


def main(build: str, python: str) -> None:
    with tempfile.TemporaryDirectory() as dumps:
        tracers: list[list[str]] = [[], [f"{build}/bin/eptrace", "run", "--out", dumps, "--"]]
        samplers = {
            kind: [
                start([*tracer, python, "-B", str(HERE / "sampler.py"), kind])
                for tracer in tracers * PROCESSES
            ]
            for kind in KINDS
        }
        every = [process for processes in samplers.values() for process in processes]
        for process in every:
            sample(process, TOKENS[0])
        for kind, processes in samplers.items():
            for tokens in TOKENS:
                times = [sample(process, tokens) for _ in range(TURNS) for process in processes]
                plain, traced = (statistics.median(times[first::2]) for first in (0, 1))
                print(
                    f"{kind:10} {tokens:4} tokens: {plain:6.2f} us untraced, "
                    f"{traced:6.2f} us traced ({traced / plain - 1:+.1%})"
                )
        for process in every:
            process.communicate()


if __name__ == "__main__":
    main(*sys.argv[1:])
