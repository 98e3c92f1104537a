"""As step-sampler, on one rank of the installed DeepEP in low latency, with PyTorch's kernels."""

import json
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import torch
import torch.distributed as dist
from buffers import LowLatency, Routing, Shape
from rank import join, leave

LAYERS, TOKENS, STEPS = 61, 8, 3
SHAPE = Shape(experts=128, hidden=2048, topk=8, max_tokens=TOKENS, blocks=0)
# The weights that each of a layer's kernels reads. All of them are more than the L2 holds.
KERNEL_MIB = (2, 32, 6, 40, 2, 20, 12, 32, 2, 24, 6, 16)


class Model:
    def __init__(self) -> None:
        self.buffer = LowLatency(dist.group.WORLD, SHAPE, timeout_s=0).buffer
        experts = torch.rand(TOKENS, SHAPE.experts).topk(SHAPE.topk).indices
        self.routing = Routing(experts, torch.full(experts.shape, 1 / SHAPE.topk))
        self.tokens = torch.randint(16, (TOKENS, SHAPE.hidden)).bfloat16()
        self.combined = torch.zeros_like(self.tokens)
        rows = [(mebibytes << 20) // (2 * SHAPE.hidden) for mebibytes in KERNEL_MIB]
        self.weights = [torch.ones(SHAPE.hidden, count).bfloat16() for count in rows]
        self.outputs = [torch.empty(TOKENS, count).bfloat16() for count in rows]

    def step(self) -> None:
        experts, weights = self.routing.experts, self.routing.weights
        for _ in range(LAYERS):
            rows, _, handle, _, hook = self.buffer.low_latency_dispatch(
                self.tokens, experts, TOKENS, SHAPE.experts, use_fp8=False, return_recv_hook=True
            )
            hook()
            for matrix, output in zip(self.weights, self.outputs, strict=True):
                torch.mm(self.tokens, matrix, out=output)
            self.buffer.low_latency_combine(
                rows, experts, weights, handle, return_recv_hook=True, out=self.combined
            )[2]()


def microseconds(step: Callable[[], None]) -> float:
    """The median of a few steps, after one to warm up."""
    times = []
    for _ in range(STEPS + 1):
        began = time.perf_counter()
        step()
        torch.cuda.synchronize()
        times.append((time.perf_counter() - began) * 1e6)
    return statistics.median(times[1:])


def main() -> None:
    # NVSHMEM prints its warnings among the answers.
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    with tempfile.TemporaryDirectory() as scratch:
        join(0, 1, Path(scratch, "rendezvous"), one_host=True)
    with torch.device("cuda"):
        model = Model()
    model.step()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        model.step()
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    print("{}", file=answers)
    for _ in sys.stdin:
        model.combined.zero_()
        times = {"graph": microseconds(graph.replay), "eager": microseconds(model.step)}
        if not torch.equal(model.combined, model.tokens):
            sys.exit("the step's output is wrong")
        print(json.dumps(times), file=answers)
    leave(0)


if __name__ == "__main__":
    main()
