"""Jobs of tests/attach/single_launches.py: the kernels of MSCCL++ EP's pool and of HybridEP."""

import json
import shlex
import struct
import sys

from mock_job import DRIVER, MOCKS
from support import ROOT

PROGRAM = (sys.executable, str(ROOT / "tests/attach/single_launches.py"))
ENVIRONMENT = {"LD_LIBRARY_PATH": str(MOCKS), "EPTRACE_CUPTI": DRIVER}
RANKS, NULL = 4, "00" * 8
POOL_COUNTS = (
    "_ZN7mscclpp2ep30exchangeThroughputCountsKernelILi4EEEvPKiS3_iiiPKbPiS6_iPKNS0_13DeviceContextE"
)
POOL_DISPATCH = (
    "_ZN7mscclpp2ep24throughputDispatchKernelILi4ELi512ELNS0_14DispatchLayoutE1EEEvPiPK4int4PKlPKf"
    "SA_PKbPKiiiiiiiPlPfSG_llliPKNS0_13DeviceContextE"
)
HYBRID_DISPATCH = (
    "_ZN9hybrid_ep15dispatch_kernelItNS_10warp_group{}Li10ELi10ELi8ELi8ELi1ELi6ELi64ELi1024ELi512E"
    "Li4ELi4ELi{}ELi24ELi2112ELb0EEEvNS_23dispatch_kernel_param_tIT_EE"
)
IN_A_DOMAIN = HYBRID_DISPATCH.format("ILi0ELi0EEENS1_ILi1ELi0EEENS1_ILi3ELi1EEES2_S2_", 1)
BETWEEN_DOMAINS = HYBRID_DISPATCH.format(
    "ILi1ELi0EEENS1_ILi1ELi1EEENS1_ILi2ELi2EEENS1_ILi0ELi0EEES5_", 2
)


def ints(*values):
    return [struct.pack("i", value).hex() for value in values]


def pool_call(rank, new_pointers=0):
    """Returns the GPU's memory, and the launches of a dispatch."""
    context = NULL * (8 + new_pointers) + "".join(ints(0, 132, 0, rank, RANKS, 0)) + "context"
    counts = [POOL_COUNTS, NULL, NULL, *ints(16, 5, 8), *[NULL] * 3, *ints(1), "context"]
    rows = [POOL_DISPATCH, *[NULL] * 7, *ints(5, 9, 512, 4, 16, 0), *[NULL] * 6, *ints(16)]
    return context, [counts, [*rows, "context"]]


def hybrid_call(rank, name=IN_A_DOMAIN, new_pointers=0):
    barrier = ["_ZN9hybrid_ep18device_sync_kernelILi4EEEvPjS1_S1_", *[NULL] * 3]
    arguments = "context" * (309 + new_pointers) + "".join(ints(rank, 0, 5, 0)) + NULL * 2
    return "", [barrier, [name, arguments], barrier]


def command(node, folder, call, steps=(("call", "call"),) * RANKS, probed=False):
    """Each rank has its steps, in which "call" stands for the launches that `call` gives."""
    script = ""
    for rank, own_steps in enumerate(steps):
        memory, of_call = call(rank)
        launches = [each for step in own_steps for each in (of_call if step == "call" else [step])]
        file = folder / f"{rank}.json"
        file.write_text(json.dumps({"memory": memory, "launches": launches, "probed": probed}))
        script += f"RANK={rank} {shlex.join([*PROGRAM, str(file)])} & "
    options = node.arguments("--layers", "all", "--hang-timeout", "2")
    return [*options, "--", "sh", "-c", script + "wait"]
