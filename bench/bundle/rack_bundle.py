"""Bundles one rack's dumps and ten racks', and analyzes each bundle beside its folder.

Times are CPU seconds. Needs 5 GiB in TMPDIR.
"""

import shutil
import sys
import tempfile
from pathlib import Path

from scale import EVENTS, MIB, RANKS, Bench, measure


def compare(bench: Bench, ranks: int) -> None:
    folder = bench.make_dumps(ranks, EVENTS)
    bundle = bench.scratch / "bundle"
    costs = {
        "collect": measure([bench.build / "bin/eptrace", "collect", folder, "--out", bundle], 0),
        "analyze the folder": measure(bench.analyze(folder), 1),
        "analyze the bundle": measure(bench.analyze(bundle), 1),
    }
    for name, cost in costs.items():
        print(f"  {name:<20}{cost.seconds:6.2f} s {cost.anonymous_bytes // MIB:5} MiB anonymous")
    shutil.rmtree(folder)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for ranks in (RANKS, 10 * RANKS):
            compare(Bench(Path(sys.argv[1]), Path(scratch), "device", 1), ranks)


if __name__ == "__main__":
    main()
