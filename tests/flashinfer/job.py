"""job.py KIND SCENARIO: four ranks on the installed FlashInfer, which check every element.

A draft and a target model share one workspace. Each makes a healthy round. After that, the last
rank does what the scenario says, or all ranks do.
"""

import os
import signal
import sys
import time
from pathlib import Path

# The ranks are forked after the imports, which only works if those leave CUDA alone.
os.environ["PYTORCH_NVML_BASED_CUDA_CHECK"] = "1"

import torch
import torch.distributed as dist
from ranks import LIFETIME_S, fork_ranks, wait_at_gate

RANKS = 4
LONG_KERNEL_CYCLES = 40 * 10**9


class Job:
    def __init__(self, kind, name):
        from users import Group, User, share_one_gpu

        if torch.cuda.device_count() < RANKS:
            share_one_gpu()
        rank = dist.get_rank()
        self.kind, self.at_fault = kind, rank == RANKS - 1
        pairs = [dist.new_group(pair) for pair in ([0, 1], [2, 3]) if "replicas" in name]
        group = Group(pairs[rank // 2] if pairs else None)
        tokens = (
            (16, int(kind == "two-sided"), 5, 9)[rank] if name in ("healthy", "growing") else 16
        )
        self.target, self.draft = (
            User(kind, group, experts, tokens, masks=name == "masked") for experts in (32, 16)
        )
        self.users = (self.target, self.draft)
        self.streams = (torch.cuda.Stream(), torch.cuda.Stream())

    def rounds(self, *users):
        for user in users:
            user.dispatch()
            user.combine()

    def capture(self):
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            self.rounds(*self.users)
        return graph

    def fall_asleep(self):
        if self.at_fault:
            torch.cuda.synchronize()
            Path("fault").write_text(str(time.time_ns()))
            time.sleep(LIFETIME_S)

    def healthy(self):
        self.rounds(*self.users)
        graph = self.capture()
        for _ in range(3):
            graph.replay()
        torch.cuda.synchronize()
        for turn in range(4):
            stream, last = self.streams[turn % 2], self.streams[1 - turn % 2]
            if turn == 2:
                last.synchronize()
            else:
                stream.wait_stream(last)
            with torch.cuda.stream(stream):
                self.rounds(self.users[turn % 2])
        torch.cuda.synchronize()
        if self.kind == "two-sided":
            self.interleaved()

    def growing(self):
        """Before 0.7, the draft's dispatch may write over what the target's combine still reads."""
        self.draft.most = 32
        self.healthy()

    def masked(self):
        if not self.at_fault:
            self.target.keep_ranks(range(RANKS - 1))
            self.rounds(*[self.target] * 3)

    def stall(self):
        self.fall_asleep()
        self.rounds(*self.users)

    replicas_stall = stall

    def stall_in_round(self):
        self.target.dispatch()
        self.fall_asleep()
        self.target.combine()
        self.rounds(self.draft)

    def fewer_replays(self):
        graph = self.capture()
        graph.replay()
        self.fall_asleep()
        graph.replay()
        graph.replay()

    def long_kernel_in_graph(self):
        """Every rank's host is in the replay, so only the polls tell who waits for whom."""
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            self.rounds(self.target)
            torch.cuda._sleep(LONG_KERNEL_CYCLES if self.at_fault else 1)
            self.rounds(self.draft)
        graph.replay()

    def kill(self):
        if self.at_fault:
            os.kill(os.getpid(), signal.SIGKILL)
        self.rounds(*self.users)

    def skip_combine(self):
        self.target.dispatch()
        if not self.at_fault:
            self.target.combine()
        self.rounds(self.draft, self.draft)

    def other_maximum(self):
        self.target.most = 32 if self.at_fault else 16
        self.rounds(*self.users)

    def interleaved(self):
        for step in ("dispatch", "combine"):
            for user in self.users:
                getattr(user, step)()

    def two_streams(self):
        """The kernels are held back until all have been launched."""
        for stream, user in zip(self.streams, self.users, strict=True):
            with torch.cuda.stream(stream):
                torch.cuda._sleep(200_000_000)
                self.rounds(user)


def main(kind, name):
    fork_ranks(RANKS)
    signal.alarm(LIFETIME_S)
    rank = int(os.environ["RANK"])
    torch.cuda.set_device(rank % torch.cuda.device_count())
    dist.init_process_group("gloo", store=dist.FileStore("store", -1), rank=rank, world_size=RANKS)
    job = Job(kind, name)
    torch.cuda._sleep(1)
    job.rounds(*job.users)
    torch.cuda.synchronize()
    dist.barrier()
    wait_at_gate()
    getattr(job, name.replace("-", "_"))()
    torch.cuda.synchronize()
    wrong = sum(int(user.wrong) for user in job.users)
    print(f"rank {rank}: {wrong} elements wrong", flush=True)
    dist.barrier()
    os._exit(wrong != 0)


if __name__ == "__main__":
    main(*sys.argv[1:])
