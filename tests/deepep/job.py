"""job.py BUFFER SCENARIO: four ranks on the installed DeepEP, which check every element.

Two rounds are healthy. In the third, the last rank does what the scenario says, or all ranks do.
"""

import importlib
import os
import signal
import sys
import time
from dataclasses import replace
from pathlib import Path

import torch
import torch.distributed as dist
from rank import check_output, join, leave
from ranks import LIFETIME_S, fork_ranks, wait_at_gate

RANKS, ROUND = 4, "dA cA"
SCENARIOS = {}


def scenario(function):
    SCENARIOS[function.__name__.replace("_", "-")] = function
    return function


class Job:
    def __init__(self, kind, name):
        from buffers import Shape

        self.kind, self.rank = kind, dist.get_rank()
        self.at_fault = self.rank == RANKS - 1
        self.shape = Shape(experts=16, hidden=2048, topk=4, max_tokens=16, blocks=4)
        self.room = Shape(experts=32, hidden=4096, topk=4, max_tokens=32, blocks=8)
        self.timeout_s = int(os.environ.get("JOB_TIMEOUT_S", "100"))
        self.members = []
        group, tokens = dist.group.WORLD, [16] * RANKS
        if name.startswith("replicas"):
            group = [dist.new_group(pair) for pair in ([0, 1], [2, 3])][self.rank // 2]
        if name in ("healthy", "replayed", "overlapped", "replicas"):
            tokens = [16, 0, 5, 9]
        self.member, self.player = self.add_buffer(kind, group, tokens[: group.size()])
        if name in ("both-modes", "both-modes-cleaned", "two-buffers"):
            self.other = self.add_buffer("normal" if "modes" in name else kind, group, tokens)[1]

    def add_buffer(self, kind, group, tokens):
        from buffers import KINDS
        from member import Member
        from player import Player

        buffer = KINDS[kind](group, self.room, self.timeout_s)
        member = Member(buffer, group.rank(), tokens, self.shape, seed=len(self.members))
        for handle in "ABC":
            member.add_handle(handle, self.shape.topk)
        self.members.append(member)
        return member, Player([member], dist.barrier)

    def play(self, calls, times=1):
        for _ in range(times):
            self.player.play(calls)

    def set_shape(self, **changes):
        self.member.shape = replace(self.shape, **changes)

    def clean(self):
        shape = self.shape
        self.member.buffer.buffer.clean_low_latency_buffer(
            shape.max_tokens, shape.hidden, shape.experts
        )

    def fall_asleep(self):
        torch.cuda.synchronize()
        Path("fault").write_text(str(time.time_ns()))
        time.sleep(LIFETIME_S)


@scenario
def healthy(job):
    job.play(ROUND, 3)
    job.play("dA dB cA cB")


@scenario
def replayed(job):
    job.play("[dA cA dB cB]3 dA cA", 2)


@scenario
def overlapped(job):
    """vLLM's two batches, then SGLang's, with the streams that hooks and plain calls take."""
    job.play("DA rA DB rB CA rA CB rB dA cA [DA rA DB rB CA rA CB rB]3")
    job.play("[DA rA CA rA DB rB CB rB]3 DA rA cA")


@scenario
def in_pieces(job):
    """One rank replays a step whole, one in pieces, and the others run it eagerly."""
    job.play(["[dA cA dB cB]", "[dA cA] [dB cB]", "dA cA dB cB"][min(job.rank, 2)], 3)


@scenario
def backward(job):
    """Megatron's backward pass dispatches with the handle of the forward one."""
    got = job.member.exchanges["A"].received
    tokens = job.member.own_values(job.member.exchanges["A"]).bfloat16()
    library = job.member.buffer
    more = {"config": library.config(job.shape)} if job.kind == "normal" else {"num_sms": 4}
    again = library.buffer.dispatch(tokens, handle=got.handle, **more)[0]
    job.member.compare(again[: len(got.rows)], got.rows)
    job.play("cA dA cA")


@scenario
def growing(job):
    """vLLM gives V2 a token maximum that all ranks choose anew in each step."""
    for most in (32, 16, 32):
        job.set_shape(max_tokens=most)
        job.play(ROUND)


@scenario
def wider(job):
    job.set_shape(hidden=4096)
    job.play(ROUND)


@scenario
def two_buffers(job):
    for _ in range(3):
        job.other.play(ROUND)
        job.play(ROUND)


SCENARIOS["both-modes"] = two_buffers
SCENARIOS["replicas"] = healthy


@scenario
def both_modes_cleaned(job):
    for _ in range(3):
        job.other.play(ROUND)
        job.clean()
        job.play("[dA cA]2")


@scenario
def stall(job):
    if job.at_fault:
        job.fall_asleep()
    job.play(ROUND, 3)


SCENARIOS["replicas-stall"] = stall


@scenario
def kill(job):
    if job.at_fault:
        os.kill(os.getpid(), signal.SIGKILL)
    job.play(ROUND, 3)


@scenario
def skip_combine(job):
    job.play("dA" if job.at_fault else ROUND)
    job.play(ROUND, 2)


@scenario
def skip_round(job):
    job.play(ROUND, 3 - job.at_fault)
    if job.at_fault:
        leave(check_output(job.members)[1] != 0)


def with_other(**changes):
    def play(job):
        if job.at_fault:
            job.set_shape(**changes)
        job.play(ROUND)
        job.set_shape()
        job.play(ROUND, 2)

    return play


SCENARIOS |= {
    "other-maximum": with_other(max_tokens=32),
    "other-hidden": with_other(hidden=4096),
    "other-experts": with_other(experts=32),
    "other-blocks": with_other(blocks=8),
    "too-many-tokens": with_other(max_tokens=8),
}


@scenario
def two_sends(job):
    job.play("DA DB rA rB cA cB")


@scenario
def three_sends(job):
    job.play("DA DB DC rA rB rC")


@scenario
def two_streams(job):
    """The kernels are held back until both have been launched."""
    streams = [torch.cuda.Stream(), torch.cuda.Stream()]
    for _ in range(3):
        for stream, handle in zip(streams, "AB", strict=True):
            with torch.cuda.stream(stream):
                torch.cuda._sleep(200_000_000)
                job.play(f"D{handle} r{handle} C{handle} r{handle}")
    torch.cuda.synchronize()


@scenario
def ordered_streams(job):
    streams = [torch.cuda.Stream(), torch.cuda.Stream()]
    for turn in range(4):
        stream, last = streams[turn % 2], streams[1 - turn % 2]
        if turn == 2:
            last.synchronize()
        else:
            stream.wait_stream(last)
        with torch.cuda.stream(stream):
            job.play("DA rA CA rA")
    torch.cuda.synchronize()


@scenario
def odd_graph(job):
    job.play("[dA cA dB]3")


@scenario
def fewer_replays(job):
    job.play("[dA cA dB cB]", 2)
    if job.at_fault:
        job.fall_asleep()
    job.play("[dA cA dB cB]", 2)


@scenario
def shorter_graph(job):
    job.play("[dA cA dB cB]" if job.at_fault else "[dA cA dB cB dC cC]", 3)
    if job.at_fault:
        job.fall_asleep()


def dirty_the_banks(job):
    words = job.member.buffer.buffer.get_local_buffer_tensor(torch.int32, use_rdma_buffer=True)
    words[:64] = -1
    torch.cuda.synchronize()
    dist.barrier()


@scenario
def dirty_banks(job):
    dirty_the_banks(job)
    job.play(ROUND, 3)


@scenario
def dirty_banks_cleaned(job):
    dirty_the_banks(job)
    job.clean()
    job.play(ROUND, 3)


def main(kind, name):
    # Once for all ranks, which only works if it leaves CUDA alone.
    os.environ["PYTORCH_NVML_BASED_CUDA_CHECK"] = "1"
    importlib.import_module("deep_ep")
    fork_ranks(RANKS)
    signal.alarm(LIFETIME_S)
    join(int(os.environ["RANK"]), RANKS, Path("rendezvous"), one_host=True)
    job = Job(kind, name)
    dist.barrier()
    job.play(ROUND, 2)
    check_output(job.members)
    dist.barrier()
    wait_at_gate()
    try:
        SCENARIOS[name](job)
        elements, wrong = check_output(job.members)
    except RuntimeError as error:
        print(f"rank {job.rank}: {error}", file=sys.stderr)
        leave(1)
    print(f"rank {job.rank}: {wrong} of {elements} elements wrong", flush=True)
    dist.barrier()
    for member in reversed(job.members):
        member.buffer.buffer.destroy()
    leave(wrong != 0)


if __name__ == "__main__":
    main(*sys.argv[1:])
