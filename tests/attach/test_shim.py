"""What the shim records of a mock NCCL EP, with no GPU."""

import shutil

import pytest

from dump_file import CLOSED, Kind, Trigger
from mock_job import CAPTURED, INFERRED, MOCKS, REPLAYED, Host, MockJob, events, launch, name, shape
from toy_job import node_fixture  # noqa: F401

WEAK_GROUP_ID = 2
SEND, RECV, BOTH = 1, 2, 3


def banks(dump):
    launches = [launch(e) for e in events(dump, Host.LAUNCH) if not e.flags & CAPTURED]
    return [(each.bank - launches[0].bank) // 128 for each in launches]


@pytest.mark.parametrize("lookup", ["linked", "default", "handle"])
def test_calls_are_seen_however_the_library_is_found(node, lookup):
    job = MockJob(node, lookup=lookup, MOCK_PROBES="dc")
    (dump,) = job.run("dA dB cA")
    calls = [(e.call, e.handle, shape(e).op) for e in events(dump, Host.CALL)]
    assert calls == [(1, 1, 0), (2, 2, 0), (3, 1, 1)]
    assert len(events(dump, Host.HANDLE_CREATE)) == len(events(dump, Host.HANDLE_DESTROY)) == 2
    assert dump.flags & CLOSED and dump.launches_ended == dump.launches_enqueued == 3
    assert job.messages == []


def test_shapes_and_config(node):
    (dump,) = MockJob(node).run("dA cA")
    dispatch, combine = map(shape, events(dump, Host.CALL))
    assert dispatch == (3, 256, 2, 64, 0, BOTH, 1, 1, 6)
    assert combine == (3, 256, 2, 0, 1, BOTH, 1, 1, 6)
    expected = {
        "library": "nccl-ep",
        "layers": "api,launch",
        "config.algorithm": "ll",
        "config.experts": "16",
        "limit.tokens": "4",
        "setting.queue_pairs": "24",
        "lacks.combine_fence": "1",
    }
    assert expected.items() <= dump.facts.items()


@pytest.mark.parametrize("build", ["handle_parity", "group_epoch", "unknown"])
def test_builds_of_one_version_are_told_apart(node, build):
    (dump,) = MockJob(node, build).run("dA")
    assert dump.facts["version.library"] == "0.1.0"
    assert dump.facts["build"] == build.replace("_", "-")


@pytest.mark.parametrize("layers", ["api", "all"])
def test_nothing_is_guessed_of_an_unknown_build(node, layers):
    (dump,) = MockJob(node, "unknown").run("dA dB cA", layers=layers)
    assert [event.handle for event in events(dump, Host.CALL)] == [1, 2, 1]
    launches = events(dump, Host.LAUNCH)
    assert [(e.flags & INFERRED, any(launch(e))) for e in launches] == [(0, False)] * 3
    assert not any(dump.section(96)) and not any(key.startswith("lacks") for key in dump.facts)


@pytest.mark.parametrize(("layers", "flags"), [("api", INFERRED), ("api,launch", 0)])
def test_banks_follow_each_handles_parity(node, layers, flags):
    (dump,) = MockJob(node).run("dA dB CA rA cB", layers=layers)
    assert banks(dump) == [0, 0, 1, 1, 1]
    assert {event.flags for event in events(dump, Host.LAUNCH)} == {flags}
    assert dump.facts["layers"] == layers


def test_banks_are_read_from_the_launch(node):
    (dump,) = MockJob(node, MOCK_HOST_FIX="1").run("dA dB cA cB")
    assert banks(dump) == [0, 1, 0, 1]


def test_payload_ranges_cover_what_a_call_uses(node):
    (dump,) = MockJob(node, "group_epoch").run("dA cA", layers="api,launch")
    dispatch, combine = map(launch, events(dump, Host.LAUNCH))
    assert (dispatch.bank, dispatch.stride) == (0, 1 << 24)
    assert dispatch.receive - dispatch.staging == 1 << 23
    assert (dispatch.staging_bytes, dispatch.receive_bytes) == (3 * 528, 4 * 528)
    assert (combine.staging_bytes, combine.receive_bytes) == (0, 3 * 2 * 520)


def test_split_calls_keep_their_number(node):
    (dump,) = MockJob(node).run("DA rA rA cA")
    calls = [(event.call, shape(event).phases) for event in events(dump, Host.CALL)]
    assert calls == [(1, SEND), (1, RECV), (2, BOTH)]


def test_refused_call_takes_no_number(node):
    (dump,) = MockJob(node).run("dA refused cA", layers="api")
    assert [name(event) for event in events(dump, Host.CALL_FAILED)] == ["ncclEpDispatch"]
    assert (dump.calls_made, banks(dump)) == (2, [0, 1])


def test_ranks_share_a_group_id_and_replicas_do_not(node):
    dumps = MockJob(node, ranks=3, replicas=2).run("dA group dA")
    ranks_of = {}
    for dump in dumps:
        ranks_of.setdefault(dump.group_id, []).append(dump.rank)
    assert [sorted(ranks) for ranks in ranks_of.values()] == [[0, 1, 2]] * 4
    assert not any(dump.flags & WEAK_GROUP_ID for dump in dumps)


def test_group_id_is_marked_weak_if_nccl_hides_its_hash(node):
    dumps = MockJob(node, ranks=2, MOCK_NEW_NCCL="1").run("dA")
    assert len({dump.group_id for dump in dumps}) == 1
    assert [dump.flags & WEAK_GROUP_ID for dump in dumps] == [WEAK_GROUP_ID] * 2


@pytest.mark.parametrize("graph", ["[ dA ]", "[ dA ]child", "[ gemm ] [ dA ]update"])
def test_replays_count_and_captures_do_not(node, graph):
    (dump,) = MockJob(node).run(f"dA cA {graph} replay replay")
    calls = [(event.call, event.flags) for event in events(dump, Host.CALL)]
    assert calls == [(1, 0), (2, 0), (0, CAPTURED), (3, REPLAYED), (4, REPLAYED)]
    assert banks(dump) == [0, 1, 0, 0] and dump.launches_ended == 4


def test_a_replay_that_ends_before_its_launch_returns_is_counted_once(node):
    (dump,) = MockJob(node, "group_epoch", MOCK_PROBES="dc").run("dA cA [ dA cA ] replay replay")
    assert [e.call for e in events(dump, Host.CALL) if e.flags & REPLAYED] == [3, 4, 5, 6]
    assert dump.calls_with(Kind.START) == [1, 3, 5]
    assert dump.launches_enqueued == dump.launches_ended == 6


@pytest.mark.parametrize("layers", ["api", "all"])
def test_hang_is_placed_at_its_call(node, layers):
    steps = "dA cA " * 1500 + "dA stall cA " + "dA cA " * 400 + "await"
    MockJob(node).start(steps, "--hang-timeout", "0.3", layers=layers)
    dump = node.await_dump(trigger=Trigger.HANG, of_process=False, launches_enqueued=3802)
    assert dump.launches_ended == 3001


def test_hang_in_a_graph(node):
    MockJob(node).start("+A [ dA cA ] replay stall replay await", "--hang-timeout", "0.3")
    assert node.await_dump(of_process=False, launches_enqueued=4).launches_ended == 2


def test_exit_without_destroying_leaves_nothing_pending(node):
    (dump,) = MockJob(node).run("dA cA quit")
    assert dump.launches_ended == 2 and not dump.flags & CLOSED


def test_error_that_the_job_never_asks_for(node):
    MockJob(node).start("dA stall cA trap await", layers="api")
    assert node.await_dump(trigger=Trigger.CUDA_ERROR).cuda_error == 719


def test_error_names_its_call(node):
    (dump,) = MockJob(node).run("dA module gemm trap sync")
    assert [name(event) for event in events(dump, Host.CUDA_ERROR)] == ["cuStreamSynchronize"]
    assert [name(e) for e in events(dump, Host.MODULE_LOAD)] == ["a module, by cuModuleLoadData"]


def test_two_copies_each_reach_their_own_functions(node):
    second = str(MOCKS / "group_epoch" / "libnccl_ep.so")
    dumps = MockJob(node, lookup="handle", MOCK_SECOND_COPY=second).run("copy dA group dA cA")
    seen = {
        dump.facts["build"]: [launch(e).stride for e in events(dump, Host.LAUNCH)] for dump in dumps
    }
    assert seen == {"handle-parity": [0], "group-epoch": [1 << 24] * 2}


@pytest.mark.parametrize("layers", ["api,launch,device", "api,device"])
def test_groups_that_share_a_module_get_their_own_records(node, layers):
    job = MockJob(node, "group_epoch", MOCK_PROBES="dc")
    dumps = job.run("dA group dA group cA dA", layers=layers)
    assert {dump.group: dump.calls_with(Kind.START) for dump in dumps} == {0: [1, 3], 1: [1]}
    assert {dump.facts["layers"] for dump in dumps} == {layers}


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("recvCntOff", "countOffset", "no field `recvCntOff`"),
        ("bool roundScale", "unheard_of roundScale", "no field"),
        ("counters[3]", "counters[4]", "bytes, not"),
        ("int currRank;\n\tint numRanks", "int numRanks;\n\tint currRank", "layout"),
    ],
)
def test_arguments_that_the_headers_do_not_explain_are_not_decoded(
    node, tmp_path, old, new, reason
):
    source = shutil.copytree(MOCKS / "group_epoch/nccl_ep/include/nccl_ep", tmp_path / "a [b]")
    header = source / "device" / "ll_ep_adapter.cuh"
    header.write_text(header.read_text().replace(old, new))
    job = MockJob(node, "group_epoch", MOCK_PROBES="dc", NCCL_EP_JIT_SOURCE_DIR=str(source))
    (dump,) = job.run("dA cA")
    assert [launch(each).stride for each in events(dump, Host.LAUNCH)] == [0, 1 << 24]
    assert 2 in dump.calls_with(Kind.COMBINE_START) and reason in job.messages[0]


@pytest.mark.parametrize(
    ("variables", "kind", "why"),
    [
        ({"MOCK_PROBES": "d"}, Kind.START, "compile.log"),
        ({"MOCK_PROBES": "c"}, Kind.COMBINE_START, "compile.log"),
        ({"MOCK_PROBES": "d", "MOCK_RENAMED": "1"}, Kind.START, "its adapter does not know"),
    ],
)
def test_one_kernel_without_probes_leaves_the_other_its_own(node, variables, kind, why):
    job = MockJob(node, "group_epoch", **variables)
    (dump,) = job.run("DA rA cA dA CA rA [ dA cA ] replay replay dA cA")
    assert len(job.messages) == 1 and why in job.messages[0]
    assert dump.facts["layers"] == "api,launch,device"
    first = 1 if kind == Kind.START else 2
    assert dump.calls_with(kind) == list(range(first, 11, 2))
    assert (dump.last_call, dump.launches_ended) == (10, 12)
    assert dump.facts["feature.4"] and dump.must_understand & 4


def test_a_graph_that_cannot_be_counted_leaves_the_group_without_probes(node):
    (dump,) = MockJob(node, "group_epoch", MOCK_PROBES="c").run("[ dA cA ] replay dA cA")
    assert dump.facts["layers"] == "api,launch"
    assert not dump.records and dump.launches_ended == 4


def test_where_no_kernel_has_probes_older_releases_can_read_the_ring(node):
    (dump,) = MockJob(node, "group_epoch").run("dA cA dA cA")
    assert (dump.version, dump.must_understand, dump.launches_ended) == (1, 0, 4)


def test_forked_child_leaves_the_ring_alone(node):
    (dump,) = MockJob(node).run("dA fork cA")
    assert dump.calls_made == 2


def test_kernels_that_release_0_1_compiled_keep_their_probes(node):
    job = MockJob(node, MOCK_PROBES="dc", MOCK_BINDINGS_SYMBOL="eptrace_bindings_v1")
    (dump,) = job.run("dA cA dA")
    assert dump.calls_with(Kind.START) == [1, 3] and job.messages == []


def test_an_unloaded_module_is_left_alone(node):
    (dump,) = MockJob(node, "group_epoch", MOCK_PROBES="dc").run("dA cA dA unload")
    assert dump.flags & CLOSED and dump.calls_with(Kind.START) == [1, 3]


@pytest.mark.parametrize(
    ("build", "why"), [("handle_parity", "prebuilt"), ("unknown", "its adapter does not know")]
)
def test_one_line_says_why_it_is_traced_less_deeply(node, build, why):
    job = MockJob(node, build, ranks=3)
    job.run("dA cA dA cA")
    assert len(job.messages) == 1 and why in job.messages[0]
