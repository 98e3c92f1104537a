"""Four ranks play a scene, and leave what PyTorch's Flight Recorder and NCCL's RAS say of it.

The folders `pickle` and `json` get a dump of each rank, and `ras` the reports. With NCCL and
--timeout, it is PyTorch's watchdog that writes the pickles.
"""

import argparse
import contextlib
import os
import signal
import socket
import threading
import time
from datetime import timedelta
from pathlib import Path

import torch
import torch._inductor.codecache  # else each rank would take seconds to import it for its dump
import torch.distributed as dist
from ranks import fork_ranks, wait_at_gate

RANKS, LIFETIME_S = 4, 300
C10D = torch._C._distributed_c10d


class Scenes:
    def __init__(self, rank, device):
        self.rank, self.device = rank, device
        pairs = [dist.new_group([0, 1]), dist.new_group([2, 3])]
        self.pair, self.everyone = pairs[rank // 2], dist.new_group()

    def ones(self, count=8):
        return torch.ones(count, device=self.device)

    def pass_along(self):
        if self.rank > 0:
            dist.recv(self.ones(), self.rank - 1)
        if self.rank < RANKS - 1:
            dist.send(self.ones(), self.rank + 1)

    def step(self):
        """Has the calls in which ranks rightly differ."""
        dist.all_reduce(self.ones())
        dist.all_reduce(self.ones(2 + self.rank // 2), group=self.pair)
        dist.all_gather([self.ones() for _ in range(RANKS)], self.ones(), group=self.everyone)
        dist.broadcast(self.ones(), 0)
        sent, received = [self.rank + 1] * RANKS, list(range(1, RANKS + 1))
        dist.all_to_all_single(self.ones(sum(received)), self.ones(sum(sent)), received, sent)
        parts = [self.ones() for _ in range(RANKS)] if self.rank == 0 else None
        dist.gather(self.ones(), parts, 0)
        dist.scatter(self.ones(), parts, 0)
        if self.device == "cuda":
            dist.all_gather([self.ones(count) for count in received], self.ones(self.rank + 1))
            dist.reduce_scatter_tensor(self.ones(), self.ones(8 * RANKS))
        self.pass_along()
        if self.rank < 2:
            moves = [dist.P2POp(op, self.ones(), 1 - self.rank) for op in (dist.isend, dist.irecv)]
            for work in dist.batch_isend_irecv(moves):
                work.wait()
        dist.barrier()

    def healthy(self):
        self.step()

    def busy(self):
        while True:
            self.step()

    def idle_stages(self):
        if self.rank > 0:
            self.pass_along()

    def absent(self):
        if self.rank != 2:
            dist.all_reduce(self.ones())

    def killed(self):
        if self.rank == 2:
            os.kill(os.getpid(), signal.SIGKILL)
        dist.all_reduce(self.ones())

    def chain(self):
        if self.rank != 3:
            dist.all_reduce(self.ones(), group=self.pair)
            self.ones().sum().item()
            dist.all_reduce(self.ones())

    def other_collective(self):
        if self.rank == 1:
            dist.broadcast(self.ones(), 0)
        else:
            dist.all_reduce(self.ones())

    def other_size(self):
        dist.all_reduce(self.ones(1 << 20 if self.rank == 3 else 8))

    def other_group(self):
        dist.all_reduce(self.ones(), group=self.everyone if self.rank == 0 else None)


def save(folder, name, data):
    Path(folder).mkdir(exist_ok=True)
    Path(folder, name).write_bytes(data.encode() if isinstance(data, str) else data)


def ask_ras(name, request):
    host, port = os.environ["NCCL_RAS_ADDR"].split(":")
    with socket.create_connection((host, int(port)), timeout=20) as connection:
        connection.sendall(request.encode())
        save("ras", name, connection.makefile("rb").read())


def record(rank, options):
    time.sleep(options.after + rank * options.stagger)
    if options.backend == "gloo":
        save("pickle", f"rank_{rank}", C10D._dump_fr_trace())
        save("json", f"rank_{rank}.json", C10D._dump_fr_trace_json())
        return
    if not options.timeout:
        save("pickle", f"rank_{rank}", C10D._dump_nccl_trace())
    save("json", f"rank_{rank}.json", C10D._dump_nccl_trace_json())
    if rank == 0:
        ask_ras("first.txt", "timeout 2\nstatus\n")
        ask_ras("first.json", "timeout 2\nset format json\nstatus\n")
        time.sleep(options.again)
        ask_ras("second.txt", "timeout 2\nverbose status\n")
        ask_ras("second.json", "timeout 2\nset format json\nstatus\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("backend", choices=["gloo", "nccl"])
    parser.add_argument("scene")
    parser.add_argument("--timeout", type=float, help="of the scene's collectives, in seconds")
    parser.add_argument("--after", type=float, default=1, help="when to dump, in seconds")
    parser.add_argument("--stagger", type=float, default=0, help="between the ranks' dumps")
    parser.add_argument("--again", type=float, default=0, help="between the reports of RAS")
    options = parser.parse_args()

    Path("pickle").mkdir(exist_ok=True)
    os.environ.setdefault("TORCH_FR_BUFFER_SIZE", "32")
    os.environ.update(TORCH_FR_DUMP_TEMP_FILE="pickle/rank_", GLOO_SOCKET_IFNAME="lo")
    fork_ranks(RANKS)
    signal.alarm(LIFETIME_S)
    rank, store = int(os.environ["RANK"]), dist.FileStore("store", -1)
    dist.init_process_group(options.backend, store=store, rank=rank, world_size=RANKS)
    scenes = Scenes(rank, "cuda" if options.backend == "nccl" else "cpu")
    scenes.step()
    scenes.step()
    scenes.ones().sum().item()
    for group in (None, scenes.pair, scenes.everyone) if options.timeout else ():
        dist.distributed_c10d._set_pg_timeout(timedelta(seconds=options.timeout), group)
    store.set(f"ready-{rank}", "")
    store.wait([f"ready-{other}" for other in range(RANKS)])
    wait_at_gate()

    def leave():
        try:
            record(rank, options)
            save("recorded", str(rank), "")
            while len(os.listdir("recorded")) < RANKS - (options.scene == "killed"):
                time.sleep(0.1)
        finally:
            os._exit(0)

    threading.Thread(target=leave).start()
    with contextlib.suppress(RuntimeError):  # gloo's timeout
        getattr(scenes, options.scene.replace("-", "_"))()
        scenes.ones().sum().item()
    time.sleep(LIFETIME_S)


if __name__ == "__main__":
    main()
