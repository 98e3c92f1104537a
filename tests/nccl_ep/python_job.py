"""Runs calls such as "dA dB cA" on NCCL EP through its Python bindings, a process a rank.

The experts pass tokens through unchanged, so each combine must return what was dispatched. Exits 0
if it always did, and 1 if not or if a rank failed. Knows nothing of eptrace.
"""

import argparse
import contextlib
import multiprocessing.connection
import sys

import nccl.core
import nccl.ep
import numpy as np
from cuda.bindings import driver
from cuda.core import Device

EXPERTS, HIDDEN, TOKENS, TOPK = 16, 2048, 8, 2
DTYPES = {"int32": 2, "int64": 4, "float32": 7, "bfloat16": 9}
WRONG_DATA = 3


def check(returned):
    status, *values = returned
    if status != driver.CUresult.CUDA_SUCCESS:
        raise RuntimeError(status)
    return values[0] if values else None


class Array:
    def __init__(self, dtype, *shape):
        self.host = np.zeros(shape, np.uint16 if dtype == "bfloat16" else dtype)
        self.address = int(check(driver.cuMemAlloc(self.host.nbytes)))
        self.tensor = nccl.ep.Tensor(self.address, dtype=DTYPES[dtype], shape=shape)

    def upload(self, values, stream):
        self.host[...] = values
        check(driver.cuMemcpyHtoDAsync(self.address, self.host, self.host.nbytes, stream.handle))

    def download(self, stream):
        check(driver.cuMemcpyDtoHAsync(self.host, self.address, self.host.nbytes, stream.handle))
        stream.sync()
        return self.host


class Batch:
    """One handle and its tensors."""

    def __init__(self, group, ranks, stream, random):
        self.stream, self.random = stream, random
        self.tokens = Array("bfloat16", TOKENS, HIDDEN)
        self.combined = Array("bfloat16", TOKENS, HIDDEN)
        self.received = Array("bfloat16", EXPERTS // ranks, ranks * TOKENS, HIDDEN)
        self.counts = Array("int32", EXPERTS // ranks)
        self.weights = Array("float32", TOKENS, TOPK)
        self.routing = Array("int64", TOKENS, TOPK)
        self.weights.upload(1 / TOPK, stream)
        self.routing.upload([random.permutation(EXPERTS)[:TOPK] for _ in range(TOKENS)], stream)
        self.handle = group.create_handle(
            nccl.ep.Layout.EXPERT_MAJOR, self.routing.tensor, stream=stream
        )

    def refill(self):
        small_integers = self.random.integers(1, 128, (TOKENS, HIDDEN)).astype(np.float32)
        self.tokens.upload(small_integers.view(np.uint32) >> 16, self.stream)

    def is_right(self):
        return np.array_equal(self.combined.download(self.stream), self.tokens.host)

    def call(self, letter):
        if letter in "dD":
            self.handle.dispatch(
                nccl.ep.DispatchInputs(tokens=self.tokens.tensor),
                nccl.ep.DispatchOutputs(tokens=self.received.tensor),
                layout_info=nccl.ep.LayoutInfo(expert_counters=self.counts.tensor),
                config=nccl.ep.DispatchConfig(send_only=letter == "D"),
                stream=self.stream,
            )
        elif letter in "cC":
            self.handle.combine(
                nccl.ep.CombineInputs(tokens=self.received.tensor),
                nccl.ep.CombineOutputs(
                    tokens=self.combined.tensor, topk_weights=self.weights.tensor
                ),
                config=nccl.ep.CombineConfig(send_only=letter == "C"),
                stream=self.stream,
            )
        else:
            self.handle.complete(stream=self.stream)


def captured(make_calls, stream):
    mode = driver.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_GLOBAL
    check(driver.cuStreamBeginCapture(stream.handle, mode))
    make_calls()
    graph = check(driver.cuStreamEndCapture(stream.handle))
    executable = check(driver.cuGraphInstantiate(graph, 0))
    check(driver.cuGraphDestroy(graph))
    return lambda: check(driver.cuGraphLaunch(executable, stream.handle))


@contextlib.contextmanager
def profiled():
    from torch import profiler

    with profiler.profile(activities=[profiler.ProfilerActivity.CUDA]) as profile:
        yield
    kernels = sum("nccl_ep" in event.name for event in profile.events())
    print(f"torch.profiler saw {kernels} kernels of NCCL EP", flush=True)


def repeat_calls(options, batches, stream):
    def make_calls():
        for letter, name in options.calls:
            batches[name].call(letter)

    step = captured(make_calls, stream) if options.graph else make_calls
    combined = {name for letter, name in options.calls if letter in "cC"}
    right = True
    for iteration in range(options.iters):
        for batch in batches.values():
            batch.refill()
        with profiled() if iteration == options.profile else contextlib.nullcontext():
            step()
            stream.sync()
        right &= all(batches[name].is_right() for name in combined)
    return right


def run_rank(options, rank, unique_id):
    device = Device(rank % check(driver.cuDeviceGetCount()))
    device.set_current()
    stream = device.create_stream()
    communicator = nccl.core.Communicator.init(options.ranks, rank, unique_id)
    config = nccl.ep.GroupConfig(
        num_experts=EXPERTS, max_dispatch_tokens_per_rank=TOKENS, max_token_bytes=2 * HIDDEN
    )
    group = nccl.ep.Group.create(communicator, config)
    random = np.random.default_rng(rank)
    names = sorted({name for _, name in options.calls})
    batches = {name: Batch(group, options.ranks, stream, random) for name in names}
    right = repeat_calls(options, batches, stream)
    for batch in batches.values():
        batch.handle.destroy()
    group.destroy()
    communicator.destroy()
    return right


def rank_main(*arguments):
    check(driver.cuInit(0))
    sys.exit(0 if run_rank(*arguments) else WRONG_DATA)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("calls", type=str.split)
    parser.add_argument("--ranks", type=int, default=4)
    parser.add_argument("--iters", type=int, default=10)
    parser.add_argument("--graph", action="store_true", help="capture the calls, and replay them")
    parser.add_argument("--profile", type=int, help="run this iteration under torch.profiler")
    options = parser.parse_args()

    unique_id = nccl.core.get_unique_id()
    spawn = multiprocessing.get_context("spawn")
    ranks = [
        spawn.Process(target=rank_main, args=(options, rank, unique_id))
        for rank in range(options.ranks)
    ]
    for process in ranks:
        process.start()
    # Ranks that outlive a failed one may wait for it for good.
    multiprocessing.connection.wait([process.sentinel for process in ranks])
    for process in ranks:
        process.join(timeout=3)
        process.kill()
    statuses = {process.exitcode for process in ranks}
    print("right" if statuses == {0} else "wrong data" if statuses <= {0, WRONG_DATA} else "died")
    return int(statuses != {0})


if __name__ == "__main__":
    sys.exit(main())
