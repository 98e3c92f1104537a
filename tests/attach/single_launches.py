"""single_launches.py FILE: makes the launches that a JSON file lists, on the mock driver.

Each is a symbol and its arguments in hex. `context` stands for the address of the file's `memory`,
in which it may occur too. After a `stall` no kernel ends. A `sleep` may be given its seconds.

With `probed`, the kernels have a table of bindings, and `poll PEER SECONDS` does for that long what
the probes of long waits do.
"""

import ctypes
import json
import struct
import sys
import time
from pathlib import Path

from deepep_launches import MockKernel, Pointer

STREAM = 3
# Within a binding, and from the progress that it points to.
PROGRESS, PERIOD, SEEN_IN = 24, 944 - 256, 952 - 256
plan = json.loads(Path(sys.argv[1]).read_text())
cuda, memory = ctypes.CDLL("libcuda.so.1"), ctypes.create_string_buffer(4096)


def bytes_of(text):
    return bytes.fromhex(text.replace("context", struct.pack("P", ctypes.addressof(memory)).hex()))


def poll(peer, seconds):
    progress = struct.unpack_from("P", bindings, PROGRESS)[0]
    for _ in range(int(seconds / 0.02)):
        ctypes.memmove(progress + SEEN_IN + 4 * peer, progress + PERIOD, 4)
        time.sleep(0.02)


bindings = ctypes.create_string_buffer(5120)
memory.raw = bytes_of(plan["memory"])
cuda.cuInit(0)
kernels = {}
for name, *texts in plan["launches"]:
    if name == "stall":
        cuda.mock_cuda__stall()
    elif name == "sleep":
        time.sleep(*texts or [300])
    elif name == "poll":
        poll(*texts)
    else:
        arguments = [bytes_of(text) for text in texts]
        kernel = kernels.setdefault(name, MockKernel(name.encode(), tuple(map(len, arguments))))
        kernel.rest[0] = ctypes.addressof(bindings) if plan.get("probed") else None
        table = (ctypes.c_char_p * len(arguments))(*arguments)
        config = struct.pack("7IP", 1, 1, 1, 32, 1, 1, 0, STREAM)
        cuda.cuLaunchKernelEx(config, ctypes.byref(kernel), ctypes.cast(table, Pointer), None)
cuda.cuStreamSynchronize(Pointer(STREAM))
