"""Does tracing hide a timing-dependent fault?

Ranks run as threads on one GPU, and repeat a short graph under `parity`. Its handle B accepts a
stale count, and reads wrong data only if a peer is a few microseconds behind. Each way of tracing
takes turns with untraced groups in one process; the intervals come from resampling those turns.
"""

import argparse
import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path

CALLS = "[dA cA dA dB cA cB]1 ;"
TARGET = 0.9
RESAMPLES = 2000

Turn = tuple[int, int]  # trials with the fault: untraced, traced


def take_turns(command: list[str]) -> list[Turn]:
    result = subprocess.run(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, check=False
    )
    if result.returncode:
        sys.exit(f"{' '.join(command)} failed:\n{result.stderr}")
    untraced, traced = (
        map(int, re.findall(rf"^{name}: trials \d+ failed (\d+)$", result.stderr, re.M))
        for name in ("untraced", "as given")
    )
    return list(zip(untraced, traced, strict=True))


def ratio(turns: list[Turn]) -> float:
    return sum(traced for _, traced in turns) / max(1, sum(untraced for untraced, _ in turns))


def interval(turns: list[Turn]) -> tuple[float, float]:
    draw = random.Random(0)
    ratios = sorted(ratio(draw.choices(turns, k=len(turns))) for _ in range(RESAMPLES))
    return ratios[RESAMPLES // 40], ratios[-1 - RESAMPLES // 40]


def row(name: str, turns: list[Turn], trials: int) -> str:
    total = trials * len(turns)
    untraced, traced = (sum(each) / total for each in zip(*turns, strict=True))
    if not untraced:
        return f"{name:12}  the fault never occurred untraced: try another shape"
    low, high = interval(turns)
    verdict = "met" if low >= TARGET else "MISSED" if high < TARGET else "cannot tell"
    return (
        f"{name:12}  {total:6}  {untraced:8.1%}  {traced:6.1%}  "
        f"{ratio(turns):5.2f}  {low:.2f} to {high:.2f}  {verdict}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--turns", type=int, default=40, help="for each ring; printf gets a fifth")
    parser.add_argument("--trials", type=int, default=200, help="in each turn")
    parser.add_argument("--ranks", default="4")
    parser.add_argument("--tokens", default="16")
    parser.add_argument("--hidden", default="256")
    options = parser.parse_args()
    shape = [f"--{name}={getattr(options, name)}" for name in ("ranks", "tokens", "hidden")]

    def ranks(turns: int) -> list[str]:
        plan = ["--protocol=parity", f"--calls={CALLS}", f"--iters={options.trials}", *shape]
        return [f"{options.build}/bench/thread-ranks", str(max(2, turns)), "--backend=cuda", *plan]

    print(f'Trials of "{CALLS}" with wrong data, {" ".join(shape)}')
    print(f"tracing       trials  untraced  traced  ratio  95% interval  at least {TARGET}")
    with tempfile.TemporaryDirectory() as dumps:
        run = [f"{options.build}/bin/eptrace", "run", f"--out={dumps}"]
        printing = f"--kernels={options.build}/bench/lib/printf-parity.fatbin"
        for name, command in {
            "device ring": [*run, "--ring=device", "--", *ranks(options.turns)],
            "mapped ring": [*run, "--ring=mapped", "--", *ranks(options.turns)],
            "printf": [*ranks(options.turns // 5), printing],
        }.items():
            print(row(name, take_turns(command), options.trials), flush=True)


if __name__ == "__main__":
    main()
