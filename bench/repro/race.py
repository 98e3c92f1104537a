"""Does tracing hide a timing-dependent fault?

Ranks run as threads on one GPU, and repeat a short graph under `parity`. Its second dispatch
accepts a stale count, and reads wrong data only if a peer is a microsecond or so behind. Each way
of tracing runs in several processes, in turns; the intervals come from the spread between those.
"""

import argparse
import math
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

CALLS = "[dA cA dA dB cA cB]1 ;"
TARGET = 0.9
# Student's t for a two-sided 95% interval, by degrees of freedom.
T95 = {1: 12.71, 2: 4.30, 3: 3.18, 4: 2.78, 5: 2.57, 6: 2.45, 7: 2.36, 8: 2.31, 9: 2.26}


def failure_rate(command: list[str]) -> float:
    result = subprocess.run(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, check=False
    )
    counts = re.search(r"^trials (\d+) failed (\d+)$", result.stderr, re.M)
    if result.returncode or not counts:
        sys.exit(f"{' '.join(command)} failed:\n{result.stderr}")
    return int(counts[2]) / int(counts[1])


def margin(rates: list[float], trials: int) -> float:
    """Half of the mean's 95% interval: never less than chance alone would give."""
    mean = statistics.mean(rates)
    between = T95[min(len(rates) - 1, 9)] * statistics.stdev(rates) / math.sqrt(len(rates))
    return max(between, 1.96 * math.sqrt(mean * (1 - mean) / (trials * len(rates))))


def commands(build: Path, shape: list[str], dumps: str) -> dict[str, list[str]]:
    ranks = [str(build / "bench" / "thread-ranks"), "--backend=cuda", "--protocol=parity", *shape]
    traced = [str(build / "bin" / "eptrace"), "run", f"--out={dumps}"]
    return {
        "untraced": ranks,
        "device ring": [*traced, "--ring=device", "--", *ranks],
        "mapped ring": [*traced, "--ring=mapped", "--", *ranks],
        "printf": [*ranks, f"--kernels={build / 'bench' / 'lib' / 'printf-parity.fatbin'}"],
    }


def report(rates: dict[str, list[float]], trials: int) -> None:
    base = statistics.mean(rates["untraced"])
    base_margin = margin(rates["untraced"], trials)
    if not base:
        sys.exit("The fault never occurred untraced: try other --ranks, --tokens or --hidden.")
    print(f"{'tracing':12}  {'trials':>7}  {'with the fault':>16}  {'of untraced':>13}")
    for name, each in rates.items():
        mean, half = statistics.mean(each), margin(each, trials)
        ratio = mean / base
        ratio_margin = math.hypot(half, ratio * base_margin) / base
        row = f"{name:12}  {trials * len(each):7}  {mean:8.1%} ± {half:5.1%}"
        if name != "untraced":
            row += f"  {ratio:6.2f} ± {ratio_margin:4.2f}"
        if name.endswith("ring"):
            met, missed = ratio - ratio_margin >= TARGET, ratio + ratio_margin < TARGET
            row += f"  target {TARGET}: {'met' if met else 'MISSED' if missed else 'cannot tell'}"
        print(row)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--turns", type=int, default=8, help="processes for each way, at least 2")
    parser.add_argument("--trials", type=int, default=1000, help="in each process")
    parser.add_argument("--ranks", default="4")
    parser.add_argument("--tokens", default="16")
    parser.add_argument("--hidden", default="256")
    options = parser.parse_args()
    if options.turns < 2:
        parser.error("an interval needs at least 2 turns")
    shape = [f"--{name}={getattr(options, name)}" for name in ("ranks", "tokens", "hidden")]
    print(f'"{CALLS}" {" ".join(shape)}, with 95% intervals', flush=True)
    shape += [f"--calls={CALLS}", f"--iters={options.trials}"]

    with tempfile.TemporaryDirectory() as dumps:
        ways = commands(options.build, shape, dumps)
        rates: dict[str, list[float]] = {name: [] for name in ways}
        for turn in range(options.turns):
            for name, command in ways.items():
                rates[name].append(failure_rate(command))
            print(f"turn {turn + 1}:", *(f"{r[-1]:.3f}" for r in rates.values()), file=sys.stderr)
    report(rates, options.trials)


if __name__ == "__main__":
    main()
