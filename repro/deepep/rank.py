"""One rank of `eptrace-repro --library deepep`, which starts it under `eptrace run`."""

from __future__ import annotations

import argparse
import ctypes
import faulthandler
import os
import re
import signal
import sys
import time
import traceback
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

if TYPE_CHECKING:
    from member import Member

PASSED, FAILED, REFUSED = 0, 1, 2
# Starting NVSHMEM and NCCL, compiling kernels, and taking it all down again.
SLOW_WORK_S = 300
# Supervisors learn of a peer's fault within a fraction of this.
DUMP_S = 1
TREE = Path(__file__).resolve().parents[4]
# With several ranks on a GPU there is no network, and NCCL has to be told of them.
SHARED_GPU = {
    "EP_DISABLE_GIN": "1",
    "NCCL_MULTI_RANK_GPU_ENABLE": "1",
    "NCCL_NVLS_ENABLE": "0",
    "NCCL_RAS_ENABLE": "0",
    "NCCL_IB_DISABLE": "1",
    "NVSHMEM_REMOTE_TRANSPORT": "none",
    "NVSHMEM_DISABLE_NCCL": "1",
}
ONE_HOST = ("GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME", "NVSHMEM_BOOTSTRAP_UID_SOCK_IFNAME")


def numbers(text: str) -> list[int]:
    return [int(word) for word in text.split(",")]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("buffer", "calls", "inject", "mode", "rendezvous"):
        parser.add_argument(f"--{name}", required=True)
    for name in (
        *("rank", "ranks", "iters", "groups", "experts", "hidden", "max-tokens", "blocks"),
        *("seed", "timeout-s", "patience-s", "inject-rank", "inject-call", "one-host"),
    ):
        parser.add_argument(f"--{name}", type=int, required=True)
    for name in ("topk", "tokens"):
        parser.add_argument(f"--{name}", type=numbers, required=True)
    return parser.parse_args()


def leave(status: int) -> NoReturn:
    """Without the destructors, which would wait for ranks that are gone."""
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)


def give_up_after(seconds: float) -> None:
    """No Python thread could: DeepEP keeps the interpreter's lock while it waits."""
    faulthandler.dump_traceback_later(seconds, exit=True)


def join(rank: int, ranks: int, rendezvous: Path, one_host: bool) -> None:
    """Chooses a GPU, and makes the process group over which the ranks set DeepEP up."""
    import torch
    import torch.distributed as dist

    if one_host:
        for name in ONE_HOST:
            os.environ.setdefault(name, "lo")
    if one_host and ranks > torch.cuda.device_count():
        for name, value in SHARED_GPU.items():
            os.environ.setdefault(name, value)
    torch.set_num_threads(1)
    torch.cuda.set_device(rank % max(torch.cuda.device_count(), 1))
    dist.init_process_group(
        "gloo",
        init_method="env://" if "MASTER_ADDR" in os.environ else rendezvous.resolve().as_uri(),
        rank=rank,
        world_size=ranks,
        timeout=timedelta(seconds=SLOW_WORK_S),
    )
    dist.barrier()


def check_output(members: Sequence[Member]) -> tuple[int, int]:
    """Waits for the GPU, and tells the rings. Returns the elements so far, and the wrong ones."""
    elements, wrong = (sum(int(member.tally[i]) for member in members) for i in (0, 1))
    ctypes.CDLL(str(TREE / "lib/libeptrace.so")).eptrace__output_checked(ctypes.c_bool(not wrong))
    return elements, wrong


class StalledError(Exception):
    pass


class Rank:
    def __init__(self, options: argparse.Namespace) -> None:
        import torch.distributed as dist
        from buffers import KINDS, Shape
        from member import Member
        from player import Player

        self.options = options
        self.fault = options.inject if options.rank == options.inject_rank else "none"
        shape = Shape(
            options.experts, options.hidden, max(options.topk), options.max_tokens, options.blocks
        )
        doubled = replace(shape, max_tokens=2 * shape.max_tokens)
        room = doubled if options.inject == "config" else shape
        self.members = []
        for group in range(options.groups):
            buffer = KINDS[options.buffer](dist.group.WORLD, room, options.timeout_s)
            own = doubled if self.fault == "config" and not group else shape
            member = Member(buffer, options.rank, options.tokens, own, options.seed + group)
            for handle in sorted(set(re.findall(r"[dcDC]([A-Z])", options.calls))):
                member.add_handle(handle, options.topk[ord(handle) - ord("A")])
            self.members.append(member)
        self.player = Player(self.members, dist.barrier, self.inject)
        dist.barrier()

    def inject(self, call: int) -> bool:
        """Earlier calls end first, so that the fault is in this one."""
        if call != self.options.inject_call or self.fault in ("none", "config"):
            return False
        if self.fault == "skip-call":
            return True
        check_output(self.members)
        if self.fault == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        raise StalledError(f"stalled before call {call}, as asked")

    def play(self) -> tuple[int, int]:
        for iteration in range(self.options.iters):
            compiles = self.options.buffer == "elastic" and not iteration
            give_up_after(self.options.patience_s + compiles * SLOW_WORK_S)
            self.player.play(self.options.calls)
            tally = check_output(self.members)
        return tally


def report(rank: Rank, tally: tuple[int, int] | None) -> int:
    """Meets the others. `tally` is None if this rank has not finished."""
    import torch.distributed as dist

    options = rank.options
    tallies: list[Any] = [None] * options.ranks
    give_up_after(2 * options.patience_s + SLOW_WORK_S)
    try:
        dist.all_gather_object(tallies, tally)
    except RuntimeError:
        print(f"FAILED: a rank has given up or is gone ({options.mode})")
        time.sleep(DUMP_S)
        return FAILED
    finished = [each for each in tallies if each]
    elements, wrong = (sum(each[i] for each in finished) for i in (0, 1))
    if len(finished) < options.ranks:
        line = f"FAILED: {options.ranks - len(finished)} of {options.ranks} ranks did not finish"
    elif wrong:
        line = f"FAILED: {wrong} of {elements} elements wrong"
    else:
        line = f"PASSED: all {elements} elements right, in {rank.player.calls} calls"
    if options.rank == 0:
        print(f"{line} on {options.ranks} ranks ({options.mode})")
    if len(finished) == options.ranks:
        for member in rank.members:
            member.buffer.buffer.destroy()
    return PASSED if line.startswith("PASSED") else FAILED


def main() -> NoReturn:
    options = parse_options()
    give_up_after(SLOW_WORK_S)
    try:
        join(options.rank, options.ranks, Path(options.rendezvous), options.one_host)
        Path(options.rendezvous).unlink(missing_ok=True)
        rank = Rank(options)
    except Exception as error:
        hint = "; set EPTRACE_DEEPEP_PYTHON to a Python with DeepEP" * isinstance(
            error, ImportError
        )
        print(f"rank {options.rank}: cannot set DeepEP up: {error}{hint}", file=sys.stderr)
        leave(REFUSED)
    try:
        leave(report(rank, rank.play()))
    except StalledError as stall:
        print(f"rank {options.rank}: {stall}", file=sys.stderr)
        leave(report(rank, None))
    except Exception:
        traceback.print_exc()
        time.sleep(DUMP_S)
        leave(FAILED)


if __name__ == "__main__":
    main()
