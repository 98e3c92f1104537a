"""Times `eptrace analyze` beside `grep -c timeout` on large logs, and takes its peak memory."""

import argparse
import json
import os
import random
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

RANKS = 72
SILENT_RANK = 41
CHUNK_LINES = 20_000
ROUNDS = 5

# What fills the log between the lines of interest. The second kind is full of near misses.
FILLERS = {
    "training": [
        "[2026-01-05 10:{a:02}:{b:02}] iteration {n}/ 90000 | consumed samples: {n}{b} | "
        "elapsed time per iteration (ms): {a}{b}.4 | lm loss: 2.{n}E+00 | grad norm: 0.{n} |",
        "{rank:2}: step {n} loss 1.{n} lr 0.000{b} tokens/s {n}",
    ],
    "serving": [
        "\x1b[1;36m(Worker_DP{rank}_EP{rank} pid={n})\x1b[0;0m INFO 01-05 18:{a:02}:{b:02} "
        "[loggers.py:127] Avg throughput: {n}.0 tokens/s, Running: {a} reqs, Waiting: 0 reqs",
        "node{a}:{n}:{n} [0] NCCL INFO Channel {b}/0 : {rank}[0] -> {a}[1] via P2P/CUMEM",
        "[rank{rank}]: DeepEP dispatch took {n} us for {b} tokens, CUDA graph {a}, no error",
    ],
}


class Cost(NamedTuple):
    seconds: float
    peak_mib: float


def write_log(path: Path, size: int, fillers: list[str], one_in: int) -> None:
    chance = random.Random(1)
    waiters = [rank for rank in range(RANKS) if rank != SILENT_RANK]
    chunk = "".join(
        chance.choice(fillers).format(
            a=chance.randrange(60),
            b=chance.randrange(60),
            n=chance.randrange(100_000),
            rank=chance.randrange(RANKS),
        )
        + "\n"
        if number % one_in
        else f"Warning: NCCL EP timeout for dispatch receive, rank {chance.choice(waiters)}, "
        f"local_expert_idx {chance.randrange(64)}, src_rank {SILENT_RANK}\n"
        for number in range(CHUNK_LINES)
    ).encode()
    with path.open("wb") as log:
        for _ in range(size // len(chunk) + 1):
            log.write(chunk)


def measure(command: list[str], out: Path) -> Cost:
    """The peak is at least this script's own, which the child starts as a copy of."""
    with out.open("w") as output, subprocess.Popen(command, stdout=output) as child:
        _, _, usage = os.wait4(child.pid, 0)
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def compare(eptrace: str, log: Path, name: str) -> None:
    out = log.with_suffix(".out")
    grep: list[Cost] = []
    ours: list[Cost] = []
    for _ in range(ROUNDS):
        grep.append(measure(["grep", "-c", "timeout", str(log)], out))
        ours.append(measure([eptrace, "analyze", "--json", str(log)], out))
    if json.loads(out.read_text())["suspects"] != [SILENT_RANK]:
        raise SystemExit(f"{name}: wrong verdict")
    grep_s, ours_s = (statistics.median(cost.seconds for cost in runs) for runs in (grep, ours))
    peak = max(cost.peak_mib for cost in ours)
    print(f"{name:18} {grep_s:8.2f} {ours_s:10.2f} {ours_s / grep_s:6.2f} {peak:9.0f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("eptrace")
    parser.add_argument("--mib", type=int, default=1024, help="size of each log")
    options = parser.parse_args()
    print(f"CPU time, median of {ROUNDS}\nlog                  grep s  eptrace s  ratio  peak MiB")
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder) / "job.log"
        for name, fillers in FILLERS.items():
            write_log(log, options.mib << 20, fillers, one_in=1000)
            compare(options.eptrace, log, name)
        write_log(log, options.mib << 18, [], one_in=1)
        compare(options.eptrace, log, "waits only, 1/4")


if __name__ == "__main__":
    main()
