"""What the probes of `eptrace nvcc` record when the toy library of tests/ptx runs on a GPU."""

import enum
import json
from collections import namedtuple

import pytest

from support import BUILD, ROOT, eptrace

pytestmark = [pytest.mark.gpu, pytest.mark.nvcc]

TOY = ROOT / "tests" / "ptx"
Kind = enum.IntEnum(
    "Kind",
    "DISP_START DISP_END COMB_START COMB_END CLEAN_DONE CNT_SENT CNT_GOT FLAG_SENT FLAG_GOT "
    "READ_BEGIN WAITING TIMEOUT MASK BARRIER_ARRIVE BARRIER_PASS",
)
Record = namedtuple("Record", "call kind time address value aux flags")
HAS_PEER, NETWORK_ID, WAITED = 1, 2, 4
WORD = 2**32 - 7  # how the toy stores its count of 6
BANK_BYTES = 16
FIRST_ID = 40


class Ring:
    def __init__(self, memory, launches_ended, open_waits, records):
        self.memory = memory
        self.launches_ended = launches_ended
        self.open_waits = open_waits
        self.records = [Record(*record) for record in records]

    def of(self, call, kind):
        return [record for record in self.records if (record.call, record.kind) == (call, kind)]

    def signals(self, call, kind):
        return sorted((r.address, r.value, r.aux, r.flags & ~WAITED) for r in self.of(call, kind))


def build_job(folder, *options, env=None):
    result = eptrace(
        *("nvcc", "-std=c++20", "-arch=native", *options, TOY / "toy_job.cu", "-o", folder / "job"),
        *(f"-I{BUILD}/include", f"-I{ROOT}", f"-L{BUILD}/lib"),
        *("-leptrace", "-lcuda", "-Xlinker", f"-rpath={BUILD}/lib"),
        env={"EPTRACE_SITES": str(TOY / "toy.sites"), **(env or {})},
        expect=0,
    )
    assert "probed 3 kernels" in result.stderr
    return folder / "job"


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    return build_job(tmp_path_factory.mktemp("toy"))


def play(job, scenario, folder, *options):
    """Returns both ranks' rings, for each time that the job printed them."""
    result = eptrace("run", "--out", folder, *options, "--", job, scenario, expect=0)
    lines = [line for line in result.stdout.splitlines() if line.startswith("[")]
    return [[Ring(**ring) for ring in json.loads(line)] for line in lines]


def assert_healthy_call(rings, rank, call, lanes=(0, 1)):
    ring = rings[rank]
    bank = (call - 1) % 2
    start, end, sent, got = (
        (Kind.COMB_START, Kind.COMB_END, Kind.FLAG_SENT, Kind.FLAG_GOT)
        if bank
        else (Kind.DISP_START, Kind.DISP_END, Kind.CNT_SENT, Kind.CNT_GOT)
    )

    def slot(owner, source, lane):
        return rings[owner].memory + bank * BANK_BYTES + (source * 2 + lane) * 4

    pairs = [(peer, lane) for peer in (0, 1) for lane in lanes]
    other_bank = ring.memory + (1 - bank) * BANK_BYTES
    assert ring.signals(call, start) == [(slot(rank, 0, 0), 0, 3, 0)]
    assert ring.signals(call, end) == [(0, 0, 3, 0)]
    assert ring.signals(call, Kind.CLEAN_DONE) == [(other_bank, 4, 0, 0)]
    assert ring.signals(call, sent) == [(slot(p, rank, n), WORD, p, HAS_PEER) for p, n in pairs]
    polls = {(slot(rank, p, n), WORD, p, HAS_PEER) for p, n in pairs}
    assert polls <= set(ring.signals(call, got))
    for poll in ring.of(call, got):
        sends = [r for r in rings[poll.aux].of(call, sent) if r.address == poll.address]
        assert sends[0].time <= poll.time if sends else poll.flags & WAITED


@pytest.mark.parametrize("options", [(), ("-rdc=true",)])
def test_ranks_that_share_a_module_count_their_own_calls_whatever_the_grid(job, options, tmp_path):
    [rings] = play(build_job(tmp_path, *options) if options else job, "grids", tmp_path)
    for rank, ring in enumerate(rings):
        assert {record.call for record in ring.records} == {1, 2, 3, 4}
        assert (ring.launches_ended, ring.open_waits) == (4, 0)
        for call in range(1, 5):
            assert_healthy_call(rings, rank, call)


def test_replayed_graphs_count_and_record_only_first_lanes(job, tmp_path):
    [rings] = play(job, "graphs,first-lanes", tmp_path)
    for rank in (0, 1):
        for call in range(1, 41):
            assert_healthy_call(rings, rank, call, lanes=(0,))


def test_a_rank_without_a_binding_runs_unrecorded(job, tmp_path):
    [[unbound, bound]] = play(job, "grids,unbound", tmp_path)
    assert (unbound.records, unbound.launches_ended) == ([], 0)
    assert bound.launches_ended == 4


def test_network_signals_are_recorded_by_id_without_their_offset(job, tmp_path):
    [rings] = play(job, "grids,network", tmp_path)
    flags = HAS_PEER | NETWORK_ID
    for rank, peer in ((0, 1), (1, 0)):
        for call, sent, got in (
            (3, Kind.CNT_SENT, Kind.CNT_GOT),
            (4, Kind.FLAG_SENT, Kind.FLAG_GOT),
        ):
            first = FIRST_ID + (call - 1) % 2 * 4
            sends = [s for s in rings[rank].signals(call, sent) if s[2] == peer]
            polls = [s for s in rings[rank].signals(call, got) if s[2] == peer]
            assert sends == [(peer << 32 | first + rank * 2 + n, 7, peer, flags) for n in (0, 1)]
            assert polls == [(rank << 32 | first + peer * 2 + n, 7, peer, flags) for n in (0, 1)]


def test_a_long_wait_names_its_slots_and_holds_the_end_back(job, tmp_path):
    [[waiting, _], [done, _]] = play(job, "late,first-lanes", tmp_path)
    slots = [waiting.memory + BANK_BYTES + 4 * lane for lane in (2, 3)]
    assert waiting.signals(2, Kind.WAITING) == [(slot, 0, 1, HAS_PEER) for slot in slots]
    assert [record.aux for record in waiting.of(2, Kind.COMB_START)] == [1, 2]
    assert [record.aux for record in waiting.of(2, Kind.COMB_END)] == [1]

    late = [record for record in done.of(2, Kind.FLAG_GOT) if record.aux == 1]
    assert [(record.address, record.flags & WAITED) for record in late] == [
        (slot, WAITED) for slot in slots
    ]
    assert (done.of(2, Kind.WAITING), done.open_waits) == ([], 0)
    assert done.of(2, Kind.COMB_END)[1].time >= max(record.time for record in late)
    [read] = done.of(2, Kind.READ_BEGIN)
    assert read.time < min(record.time for record in late)


@pytest.mark.parametrize("path", ["direct", "network"])
def test_a_timeout_is_recorded_before_its_trap(job, path, tmp_path):
    [[ring, _]] = play(job, f"trap,first-lanes,{path}", tmp_path)
    first, step, flags = (
        (FIRST_ID, 1, HAS_PEER | NETWORK_ID) if path == "network" else (ring.memory, 4, HAS_PEER)
    )
    timeouts = set(ring.signals(1, Kind.TIMEOUT))
    assert timeouts and timeouts <= {(first + step * lane, 0, 1, flags) for lane in (2, 3)}
    assert not ring.of(1, Kind.MASK)


def test_a_mask_follows_each_timeout_and_freezes_the_ring_until_it_is_saved(job, tmp_path):
    [[ring, _]] = play(job, "mask,first-lanes", tmp_path)
    slots = [ring.memory + 4 * lane for lane in (2, 3)]
    assert ring.signals(1, Kind.TIMEOUT) == [(slot, 0, 1, HAS_PEER) for slot in slots]
    assert ring.signals(1, Kind.MASK) == [(slot, 1, 1, HAS_PEER) for slot in slots]
    assert (len(ring.of(1, Kind.DISP_END)), ring.open_waits) == (1, 0)
    assert {record.call for record in ring.records} == {1, 3, 4}


def test_a_barrier_shows_who_arrived_and_who_passed(job, tmp_path):
    [[waiting, absent], rings] = play(job, "barrier", tmp_path)
    [(word, added, _, _)] = waiting.signals(1, Kind.BARRIER_ARRIVE)
    assert (added, waiting.signals(1, Kind.WAITING)) == (1, [(word, 1, 0, 0)])
    assert (waiting.of(1, Kind.DISP_END), absent.records) == ([], [])
    for ring in rings:
        assert ring.signals(1, Kind.BARRIER_PASS) == [(word, 2, 0, 0)]
        assert (len(ring.of(1, Kind.DISP_END)), ring.launches_ended) == (1, 1)


def test_jitter_delays_the_same_signals_for_the_same_seed(tmp_path):
    job = build_job(tmp_path, env={"EPTRACE_JITTER": "1"})

    def delays(seed):
        [[ring, _]] = play(job, "graphs", tmp_path, "--jitter", seed)
        return [
            ring.of(call, Kind.CNT_SENT)[0].time - ring.of(call, Kind.DISP_START)[0].time
            for call in range(1, 41, 2)
        ]

    def agreements(first, second):
        return sum(abs(a - b) < 5000 for a, b in zip(first, second, strict=True))

    first = delays(7)
    assert sum(delay > 10000 for delay in first) >= 3
    assert agreements(first, delays(7)) >= 16 > agreements(first, delays(1234))
