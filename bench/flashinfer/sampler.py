"""sampler.py KIND: for each line of input, the microseconds of a round of FlashInfer's all-to-all.

It has one rank, which replays the rounds from a graph. A line names the number of tokens.
"""

import os
import sys
import tempfile

import torch
import torch.distributed as dist
import users

ROUNDS, EXPERTS, TOKENS = 200, 32, (1, 128)


def capture(user: users.User) -> torch.cuda.CUDAGraph:
    def play() -> None:
        user.exchange.combine(user.exchange.dispatch(user.rows, user.routing, len(user.rows)))

    play()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(ROUNDS):
            play()
    return graph


def main(kind: str) -> None:
    users.HIDDEN, users.CAPACITY = 7168, max(TOKENS)
    users.share_one_gpu()
    torch.cuda.set_device(0)
    with tempfile.TemporaryDirectory() as folder:
        dist.init_process_group("gloo", f"file://{folder}/store", rank=0, world_size=1)
        each = [users.User(kind, users.Group(None), EXPERTS, tokens) for tokens in TOKENS]
        graphs = dict(zip(TOKENS, map(capture, each), strict=True))
        for line in sys.stdin:
            begin, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
            graphs[int(line)].replay()
            begin.record()
            graphs[int(line)].replay()
            end.record()
            end.synchronize()
            print(1000 * begin.elapsed_time(end) / ROUNDS, flush=True)
    os._exit(0)


if __name__ == "__main__":
    main(sys.argv[1])
