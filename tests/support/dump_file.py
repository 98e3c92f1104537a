"""Reads dumps as format.h specifies them, independently of the analyzer."""

import struct
import zlib
from collections import namedtuple
from enum import IntEnum
from functools import cached_property
from pathlib import Path

BLOCK = 4096
SNAPSHOT_OFFSET = 592
Trigger = IntEnum("Trigger", "REQUEST TIMEOUT CUDA_ERROR HANG DEATH SIGTERM EXIT PEER RECOVERY")
State = IntEnum("State", "ALIVE EXITED KILLED GONE")
Kind = IntEnum(
    "Kind",
    {"START": 1, "END": 2, "COMBINE_START": 3, "SENT": 6, "GOT": 7, "WAITING": 11, "TIMEOUT": 12},
)
HOST_CALL = 6
CLOSED = 4
FEATURE_PROCESS, FEATURE_LONG_WAITS = 1, 16
RECORD_WEIGHTS = (0x9E3779B1, 0x85EBCA77, 0xC2B2AE3D, 0x27D4EB2F, 0x165667B1, 0x7FEB352D)

Record = namedtuple("Record", "time call value address aux kind flags check")
HostEvent = namedtuple("HostEvent", "check kind flags serial time call handle graph")


def is_whole(cell):
    *words, tail, check = struct.unpack("<8I", cell)
    weighted = sum(word * weight for word, weight in zip(words, RECORD_WEIGHTS, strict=True))
    return check == (0x45505452 + weighted + tail * 0x846CA68B) % 2**32


class Dump:
    def __init__(self, path):
        self.path = Path(path)
        self.data = self.path.read_bytes()
        self.take(12, "I3Q16x4I", "flags run_id group_id ring_id rank ranks group pid")
        self.take(72, "I", "frame_count")
        self.take(8, "I", "version")
        self.take(160, "2IQ", "must_understand may_ignore process_id")
        self.take(256, "3Q", "launches_ended last_call kept_count")
        self.take(384, "2Q", "launches_enqueued calls_made")
        self.take(528, "i", "cuda_error")
        self.take(SNAPSHOT_OFFSET, "2I2Q", "header_crc checksums_crc time_ns gone_ns")
        self.take(632, "4IiI", "incident ordinal trigger state exit_code frames_lost")

    def take(self, offset, layout, names):
        values = struct.unpack_from("<" + layout, self.data, offset)
        self.__dict__.update(zip(names.split(), values, strict=True))

    def __repr__(self):
        return f"<{self.path.name}: {Trigger(self.trigger).name}, incident {self.incident}>"

    def section(self, field_offset):
        start, size = struct.unpack_from("<2Q", self.data, field_offset)
        return self.data[start : start + size]

    def records_in(self, field_offset):
        cells = (cell for (cell,) in struct.iter_unpack("32s", self.section(field_offset)))
        whole = (cell for cell in cells if any(cell) and is_whole(cell))
        return [Record(*struct.unpack("<QIIQHBBI", cell)) for cell in whole]

    @cached_property
    def facts(self):
        lines = self.section(80).rstrip(b"\0").decode().splitlines()
        return dict(line.split("=", 1) for line in lines)

    @cached_property
    def host_calls(self):
        events = map(HostEvent._make, struct.iter_unpack("<IHHQQQII88x", self.section(112)))
        return sorted((e for e in events if e.kind == HOST_CALL), key=lambda e: e.serial)

    @cached_property
    def kept(self):
        return self.records_in(128)

    @cached_property
    def records(self):
        return self.records_in(144)

    @cached_property
    def notes(self):
        return self.section(656).decode(errors="replace")

    @property
    def of_process(self):
        return bool(self.must_understand & FEATURE_PROCESS)

    @cached_property
    def signal_words(self):
        """The 32-bit words of each bank, by its address."""
        section, banks = self.section(192), {}
        while section:
            address, size = struct.unpack_from("<2Q", section)
            banks[address] = list(struct.unpack_from(f"<{size // 4}I", section, 32))
            section = section[32 + size + -size % 8 :]
        return banks

    def calls_with(self, kind):
        return sorted({record.call for record in self.records if record.kind == kind})

    def checksums_match(self):
        header = bytearray(self.data[:BLOCK])
        header[SNAPSHOT_OFFSET : SNAPSHOT_OFFSET + 4] = bytes(4)
        checksums = self.section(672)
        starts = range(BLOCK, len(self.data) - len(checksums), BLOCK)
        blocks = [zlib.crc32(self.data[start : start + BLOCK]) for start in starts]
        return (
            zlib.crc32(header) == self.header_crc
            and zlib.crc32(checksums) == self.checksums_crc
            and struct.pack(f"<{len(blocks)}I", *blocks) == checksums
        )


def read_dumps(folder):
    """In the order of their ordinals. A supervisor may remove one meanwhile."""
    dumps = []
    for path in Path(folder).glob("*.eptrace"):
        try:
            dumps.append(Dump(path))
        except FileNotFoundError:
            continue
    return sorted(dumps, key=lambda dump: (dump.ordinal, dump.group, dump.rank))
