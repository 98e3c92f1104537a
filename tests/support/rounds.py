"""Four ranks that dispatch and combine with some library, and check every element.

A library's job gives its subclass of Layer to main(). Its arguments are a mode and a scenario.
"""

import os
import signal
import sys
import time
from pathlib import Path

import torch
import torch.distributed as dist
from rank import check_output, join, leave
from ranks import LIFETIME_S, fork_ranks, wait_at_gate

RANKS, EXPERTS_A_RANK, TOPK = 4, 4, 4
LONG_KERNEL_CYCLES = 40 * 10**9


class Layer:
    """A rank's experts multiply by its number plus one, so that a wrong route shows.

    A subclass has dispatch(cached), which also runs the experts, and combine(), which returns the
    output. `cached` asks for the routing of the last dispatch, where the library can keep it.
    """

    can_replay = True

    def __init__(self, group, tokens, hidden, row_for_each_expert):
        self.gain, self.experts = group.rank() + 1, EXPERTS_A_RANK * group.size()
        torch.manual_seed(dist.get_rank())
        routes = torch.rand(tokens, self.experts).argsort()[:, :TOPK].contiguous()
        owners = (routes // EXPERTS_A_RANK + 1).tolist()
        gains = [sum(each if row_for_each_expert else set(each)) for each in owners]
        self.routes, self.gains = routes.cuda(), torch.tensor(gains).reshape(tokens, 1).cuda()
        # Small integers stay exact in bf16 and FP8.
        self.input = torch.randint(8, (tokens, hidden)).bfloat16().cuda()
        self.tally = torch.zeros(2, dtype=torch.int64, device="cuda")

    def begin(self, cached=False):
        self.input.add_(1).remainder_(8)
        self.dispatch(cached)

    def finish(self):
        self.tally[0] += self.input.numel()
        self.tally[1] += (self.combine() != self.input * self.gains).sum()

    def play(self, rounds, cached=False):
        for _ in range(rounds):
            self.begin(cached)
            self.finish()

    def capture(self, between=lambda: None):
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, capture_error_mode="thread_local"):
            self.play(1, cached=True)
            between()
            self.play(1, cached=True)
        return graph


def is_at_fault():
    return dist.get_rank() == RANKS - 1


def sleep_if_at_fault():
    if is_at_fault():
        torch.cuda.synchronize()
        time.sleep(LIFETIME_S)


def healthy(layer):
    layer.play(1, cached=True)
    if layer.can_replay:
        graph = layer.capture()
        graph.replay()
        graph.replay()
    layer.play(1)


def stall(layer):
    sleep_if_at_fault()
    layer.play(2)


def stall_before_combine(layer):
    layer.begin()
    sleep_if_at_fault()
    layer.finish()


def fewer_replays(layer):
    graph = layer.capture()
    graph.replay()
    sleep_if_at_fault()
    graph.replay()


def long_kernel(layer):
    if is_at_fault():
        torch.cuda._sleep(LONG_KERNEL_CYCLES)
    layer.play(1, cached=True)


def long_kernel_in_graph(layer):
    """Every rank's host is in the replay, so only the polls tell who waits for whom."""
    layer.capture(lambda: torch.cuda._sleep(LONG_KERNEL_CYCLES if is_at_fault() else 1)).replay()


SCENARIOS = {
    "healthy": healthy,
    "replicas": healthy,
    "stall": stall,
    "stall-before-combine": stall_before_combine,
    # A kernel's first two launches have marks around them.
    "early-stall": stall_before_combine,
    "fewer-replays": fewer_replays,
    "long-kernel": long_kernel,
    "long-kernel-in-graph": long_kernel_in_graph,
}


def main(make_layer, backend):
    mode, scenario = sys.argv[1:]
    fork_ranks(RANKS)
    signal.alarm(LIFETIME_S)
    rank = int(os.environ["RANK"])
    join(rank, RANKS, Path("rendezvous"), one_host=True)
    parts = [[0, 1], [2, 3]] if scenario == "replicas" else [list(range(RANKS))]
    group, _ = dist.new_subgroups_by_enumeration(parts, backend=backend)
    layer = make_layer(group, mode)
    layer.play(1 if scenario == "early-stall" else 2)
    check_output([layer])
    dist.barrier()
    wait_at_gate()
    SCENARIOS[scenario](layer)
    elements, wrong = check_output([layer])
    print(f"rank {rank}: {wrong} of {elements} elements wrong", flush=True)
    dist.barrier()
    leave(wrong != 0)
