"""deepep_launches.py RANKS STEPS: DeepEP V1's launches on the mock driver, a process a rank.

The names are those of sgl-deep-ep 0.1.2, and the arguments stand as its source declares them.
A step of RANK:STEP is that rank's alone, and one of !RANK:STEP every other's. The steps:

    dA cA     a low-latency dispatch or combine of batch A
    DA CA rA  its sending half, and the hook
    clean     clean_low_latency_buffer
    id ic     an internode dispatch or combine
    [ ]       capture a graph, and replay it once; `again` replays it once more
    NAME=N    set one of the rank's attributes
    stall     no kernel ends from now on
    await     wait for the GPU; sleep waits for ever
"""

import ctypes
import os
import struct
import sys
import time

SEND, RECEIVE, NODE_RANKS, BANK_BYTES = 1, 2, 8, 1024
LL, INTERNODE = "_ZN7deep_ep6legacy12internode_ll", "_ZN7deep_ep6legacy9internode"
# Each argument is a code of `struct`, with the attribute that it carries, if any.
KERNELS = {
    "d": (
        LL + "8dispatchILb0ELb0ELb0ELi2048EEEvPvS3_PiPlS4_S4_S4_S5_PKfS3_S4_S3_PKvPKlS4_S4_S4_"
        "iiiiiiiiibi",
        "P:output P P P P P P P P P P:bank P P P P P P:other_bank i i:tokens i:max_tokens i"
        " i:experts i:rank i:ranks i i ? i:phases",
    ),
    "c": (
        LL + "7combineILb0ELi2048ELi16ELi4EEEvPvS3_PiS3_PKvPKlPKfPKiS8_S4_PlS4_iS4_iiiiiiiiiib",
        "P:output P P:bank P P P P P P P P P:other_bank i P i:tokens i:hidden i i:max_tokens"
        " i:experts i:rank i:ranks i i i:phases ?",
    ),
    "clean": (
        LL + "24clean_low_latency_bufferILi256EEEvPiiS3_iiiS3_S3_",
        "P:bank i P:other_bank i i:rank i:ranks P P",
    ),
    "notify": (
        INTERNODE + "15notify_dispatchILb{}ELi2EEEvPKiPiiS4_S5_S4_S5_iPKbiiiiiiiiS5_S5_S5_S5_"
        "PvPS8_PS5_ii",
        "P P i:ranks P P P P i:experts P i:tokens i i:channels i i i i i P P P P P:rdma P:buffers"
        " P:barriers i:rank i",
    ),
    "cached": (
        INTERNODE + "13cached_notifyILb{}ELi8192EEEviiiiPiiiPKiS5_S3_PvPS6_PS3_iibi",
        "i i i i P i:tokens i:channels P P P P:rdma P:buffers P:barriers i:rank i:ranks ? i",
    ),
    "id": (
        INTERNODE + "8dispatchILb{}ELi2ELb0ELi16384ELi7ELi2EEEvP4int4PfPlS5_PNS1_10SourceMetaE"
        "PKS3_PKfPKlSC_PiSF_SF_SF_PKiSH_SH_SH_PKbiiiiiiiiPviiPSK_iiii",
        "P " * 18 + "i:tokens i i:hidden_int4 i i i:experts i i P:rdma i i P:buffers i i i:rank"
        " i:ranks",
    ),
    "ic": (
        INTERNODE + "7combineILb{}ELi2E13__nv_bfloat16Li24ELi16384ELi9248ELi2ELi12ELi24ELi12EEEv"
        "P4int4PfPKbPKS4_PKfSA_SA_PKiSE_PKNS1_10SourceMetaESE_SE_SE_iiiiPviiPSI_iiii",
        "P " * 13 + "i i:tokens i:hidden i P:rdma i i P:buffers i i i:rank i:ranks",
    ),
}
Pointer = ctypes.c_void_p


class MockKernel(ctypes.Structure):
    _fields_ = (("name", ctypes.c_char_p), ("sizes", ctypes.c_uint16 * 40), ("rest", Pointer * 3))


class Rank:
    tokens, max_tokens, experts, channels = 4, 16, 32, 10
    hidden, hidden_int4, narrow_indices = 2048, 256, 0
    low_latency_mode, stream, calls = 1, 3, 0

    def __init__(self, rank, ranks, replica):
        self.rank, self.ranks, self.replica = rank, ranks, replica
        self.cuda = ctypes.CDLL("libcuda.so.1")
        self.cuda.cuInit(0)
        self.memory, self.kernels, self.hooks, self.rdma = [], {}, {}, None
        node = [self.share(f"node {rank // NODE_RANKS}, {i}") for i in range(NODE_RANKS)]
        self.memory.append((Pointer * NODE_RANKS)(*node))
        self.buffers = self.barriers = ctypes.addressof(self.memory[-1])

    def share(self, name):
        """The mock driver leaves a handle as it finds it, so one name is one memory."""
        self.memory.append(ctypes.create_string_buffer(2 * BANK_BYTES))
        handle = ctypes.create_string_buffer(f"{self.replica}: {name}".encode(), 64)
        self.cuda.cuIpcGetMemHandle(handle, self.memory[-1])
        return ctypes.addressof(self.memory[-1])

    def launch(self, kernel, **values):
        name, layout = KERNELS[kernel]
        codes, _, keys = zip(*(each.partition(":") for each in layout.split()), strict=True)
        if not self.rdma:
            team = "all" if self.low_latency_mode else self.rank % NODE_RANKS
            self.rdma = self.share(f"team {team}")
        if kernel not in self.kernels:
            mangled = name.format(self.low_latency_mode).encode()
            mangled = mangled.replace(b"Kl", b"Ki") if self.narrow_indices else mangled
            self.kernels[kernel] = MockKernel(mangled, tuple(map(struct.calcsize, codes)))
        arguments = [
            ctypes.create_string_buffer(struct.pack(code, values.get(key, getattr(self, key, 0))))
            for code, key in zip(codes, keys, strict=True)
        ]
        table = (Pointer * len(arguments))(*map(ctypes.addressof, arguments))
        config = struct.pack("7IP", 2 * self.channels, 1, 1, 32, 1, 1, 0, self.stream)
        self.cuda.cuLaunchKernelEx(config, ctypes.byref(self.kernels[kernel]), table, None)

    def banks(self):
        bank, other = (self.rdma + (self.calls + i) % 2 * BANK_BYTES for i in range(2))
        return {"bank": bank, "other_bank": other}

    def low_latency(self, letter, batch):
        self.rdma = self.rdma or self.share("team all")
        if letter != "r":
            self.hooks[batch] = (letter.lower(), self.banks() | {"output": ord(batch) << 12})
            self.calls += 1
        kernel, values = self.hooks[batch]
        phases = {"D": SEND, "C": SEND, "r": RECEIVE}.get(letter, SEND | RECEIVE)
        self.launch(kernel, phases=phases, **values)

    def end_capture(self):
        graph, self.graph = Pointer(), Pointer()
        self.cuda.cuStreamEndCapture(Pointer(self.stream), ctypes.byref(graph))
        self.cuda.cuGraphInstantiateWithFlags(ctypes.byref(self.graph), graph, ctypes.c_uint64(0))

    def take(self, step):
        if "=" in step:
            setattr(self, step.partition("=")[0], int(step.partition("=")[2]))
        elif step in ("id", "ic"):
            self.launch("notify" if step == "id" else "cached")
            self.launch(step)
        elif step == "clean":
            self.launch(step, **self.banks())
        elif step == "[":
            self.cuda.cuStreamBeginCapture_v2(Pointer(self.stream), 0)
        elif step == "]":
            self.end_capture()
            self.take("again")
        elif step == "again":
            self.cuda.cuGraphLaunch(self.graph, Pointer(self.stream))
        elif step == "stall":
            self.cuda.mock_cuda__stall()
        elif step == "await":
            self.cuda.cuStreamSynchronize(Pointer(self.stream))
        elif step == "sleep":
            time.sleep(300)
        else:
            self.low_latency(*step)


def main():
    ranks, replicas = int(sys.argv[1]), int(os.environ.get("MOCK_REPLICAS", "1"))
    children = []
    for number in range(ranks * replicas):
        children.append(os.fork())
        if children[-1]:
            continue
        os.environ["RANK"] = str(number)
        rank = Rank(number % ranks, ranks, number // ranks)
        for word in sys.argv[2:]:
            whose, _, step = word.rpartition(":")
            if not whose or whose.startswith("!") != (int(whose.lstrip("!")) == number):
                rank.take(step)
        return
    sys.exit(any([os.waitpid(child, 0)[1] for child in children]))


if __name__ == "__main__":
    main()
