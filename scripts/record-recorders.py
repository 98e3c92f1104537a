#!/usr/bin/env python3
"""Usage: record-recorders.py KEPT

Adds what other recorders wrote to tests/recorded. KEPT is what tests/gpu/test_core_dumps.py and
tests/pytorch/test_other_recorders.py left in $EPTRACE_KEEP. No folder is ever replaced.
"""

import io
import struct
import sys
import tarfile
from pathlib import Path

RECORDED = Path(__file__).resolve().parents[1] / "tests/recorded"
WANTED = ("pickle/*", "json/*", "ras/*", "dumps/*.eptrace", "*.nvcudmp")
CUBIN_SECTION = 0x80000007


def without_foreign_code(core: bytes) -> bytes:
    """The driver loads code of its own, which is not ours to pass on."""
    blanked = bytearray(core)
    start, count = struct.unpack_from("<40xQ12xH", core)
    for index in range(count):
        kind, offset, size = struct.unpack_from("<4xI16xQQ", core, start + 64 * index)
        if kind == CUBIN_SECTION and b"_Z5relay" not in core[offset : offset + size]:
            blanked[offset : offset + size] = bytes(size)
    return bytes(blanked)


def record(kept: Path) -> None:
    paths = [path for pattern in WANTED for path in sorted(kept.glob(pattern))]
    folder = RECORDED / f"recorders-{kept.name}"
    if folder.exists() or not paths:
        return
    if "Watchdog caught" in (kept / "log").read_text(errors="replace"):
        paths.append(kept / "log")
    folder.mkdir()
    with tarfile.open(folder / "files.tar.xz", "x:xz") as archive:
        for path in paths:
            data = path.read_bytes()
            data = without_foreign_code(data) if path.suffix == ".nvcudmp" else data
            member = tarfile.TarInfo(str(path.relative_to(kept)))
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    for each in sorted(Path(sys.argv[1]).iterdir()):
        if each.name.startswith(("core-", "gloo-", "nccl-")):
            record(each)
