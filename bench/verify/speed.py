"""Times `eptrace verify`, and exits 1 if it misses a target. Usage: speed.py PATH_OF_EPTRACE"""

import json
import os
import subprocess
import sys
from dataclasses import dataclass

REPEATS = 5
PROTOCOLS = ("parity", "tagged", "epoch")


@dataclass(frozen=True)
class Case:
    title: str
    arguments: tuple[str, ...]
    protocols: tuple[str, ...] = PROTOCOLS
    max_seconds: float | None = None
    max_mebibytes: int | None = None


@dataclass(frozen=True, order=True)
class Measurement:
    seconds: float
    mebibytes: float
    states: int
    status: str
    finished: bool


FOUR_CALLS = ("--calls", "dA dB cA cB")
CASES = (
    Case("186 sequences, 2 ranks", ("--all-calls", "5"), max_seconds=10),
    Case("dA dB cA cB, 3 ranks", (*FOUR_CALLS, "--ranks", "3"), max_seconds=5, max_mebibytes=1024),
    Case("dA dB cA cB for ever, 72 ranks", (*FOUR_CALLS, "--loop", "--ranks", "72"), ("epoch",)),
)


def measure(command: list[str]) -> Measurement:
    """CPU time, since the verifier has one thread and never waits."""
    with subprocess.Popen(command, stdout=subprocess.PIPE) as child:
        assert child.stdout
        answer = json.load(child.stdout)
        _, _, usage = os.wait4(child.pid, 0)
    return Measurement(
        usage.ru_utime + usage.ru_stime,
        usage.ru_maxrss / 1024,
        answer["states"],
        answer["status"],
        answer["finished"],
    )


def meets_target(case: Case, result: Measurement) -> bool:
    in_time = case.max_seconds is None or result.seconds < case.max_seconds
    in_memory = case.max_mebibytes is None or result.mebibytes < case.max_mebibytes
    return result.finished and in_time and in_memory


def main(eptrace: str) -> int:
    missed = 0
    print(f"{'':32}{'protocol':10}{'result':8}{'states':>10}{'CPU s':>8}{'target':>8}{'MiB':>6}")
    for case in CASES:
        for protocol in case.protocols:
            command = [eptrace, "verify", "--json", "--protocol", protocol, *case.arguments]
            median = sorted(measure(command) for _ in range(REPEATS))[REPEATS // 2]
            met = meets_target(case, median)
            missed += not met
            print(
                f"{case.title:32}{protocol:10}{median.status:8}{median.states:10}"
                f"{median.seconds:8.3f}{case.max_seconds or '':8}{median.mebibytes:6.0f}"
                f"{'' if met else '  MISSED'}"
            )
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]) if len(sys.argv) == 2 else __doc__)
