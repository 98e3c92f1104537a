"""Dumps of PyTorch's Flight Recorder: real ones, and those with something taken away or changed."""

import copy
import gzip
import json
import os
import pickle
import random
import shutil

import pytest

from recorder_support import (
    CLEAN,
    LATE,
    ORDER,
    SCENES,
    UNSURE,
    answer,
    check_scene,
    load_flights,
    python_line,
    save_flights,
    unpack,
)
from support import RECORDED, analyze, eptrace, query

HOUR_NS = 3600 * 10**9
TIMES = ("time_created_ns", "time_discovered_started_ns", "time_discovered_completed_ns")


@pytest.fixture
def flights(tmp_path):
    return lambda name: load_flights(unpack(name, tmp_path / "recorded"))


@pytest.fixture
def judge(tmp_path):
    def judge_flights(dumps, *more):
        shutil.rmtree(tmp_path / "changed", ignore_errors=True)
        return analyze(save_flights(dumps, tmp_path / "changed"), *more)

    return judge_flights


def shifted(dump, by_ns):
    dump = copy.deepcopy(dump)
    for entry in dump["entries"]:
        entry.update({key: entry[key] + by_ns for key in TIMES if entry[key]})
    return dump


@pytest.mark.parametrize("name", SCENES)
def test_recorded_scene(name, tmp_path):
    check_scene(name, unpack(name, tmp_path))


def test_a_mismatch_is_proven_with_both_lines_and_the_stack(tmp_path):
    folder = unpack("nccl-other-size", tmp_path)
    verdict = analyze(folder / "pickle", folder / "json")
    assert verdict["root_cause"]["confidence"] == "proven"
    assert "rank 3 in NCCL all-reduce 17" in verdict["summary"]
    assert "(4194304 bytes of Float)" in verdict["summary"] and "(32 bytes" in verdict["summary"]
    assert python_line(folder, 3) in verdict["culprits"][0]["stack"]


def test_without_a_majority_neither_side_is_proven_wrong(flights, judge):
    dumps = flights("nccl-other-size")
    dumps[2]["entries"][-1]["input_sizes"] = dumps[3]["entries"][-1]["input_sizes"]
    verdict = judge(dumps)
    assert (answer(verdict), verdict["root_cause"]["confidence"]) == (
        (ORDER, [0, 1, 2, 3]),
        "likely",
    )


def test_another_shape_of_the_same_size_is_no_mismatch(flights, judge):
    dumps = flights("nccl-other-size")
    dumps[3]["entries"][-1]["input_sizes"] = [[2, 4]]
    assert answer(judge(dumps)) == UNSURE
    dumps[3]["entries"][-1]["input_dtypes"] = ["Int"]
    assert answer(judge(dumps)) == (ORDER, [3])


@pytest.mark.parametrize(
    ("name", "lost", "expected"),
    [
        ("nccl-watchdog", 2, ("inconclusive", [2])),
        ("nccl-watchdog", 0, (LATE, [2])),
        ("nccl-chain", 3, ("inconclusive", [3])),
        ("nccl-other-collective", 1, ("inconclusive", [1])),
        ("nccl-healthy", 3, UNSURE),
        ("gloo-healthy", 1, UNSURE),
    ],
)
def test_a_rank_without_a_dump_is_never_the_cause(name, lost, expected, flights, judge):
    dumps = flights(name)
    del dumps[lost]
    assert answer(judge(dumps)) == expected


@pytest.mark.parametrize("kept", [1, 2, 5])
def test_a_small_buffer_blames_nobody_else(kept, flights, judge):
    dumps = flights("nccl-chain")
    for dump in dumps.values():
        dump["entries"] = dump["entries"][-kept:]
    assert answer(judge(dumps)) in [(LATE, [3]), ("inconclusive", [3])]


def test_dumps_of_only_the_open_entries_show_no_absence(flights, judge):
    dumps = flights("nccl-watchdog")
    for dump in dumps.values():
        dump["entries"] = [entry for entry in dump["entries"] if entry["state"] != "completed"]
    assert judge(dumps)["status"] == "inconclusive"


def as_it_was(dump, time_ns):
    """The dump that its rank would have given then. The watchdog is taken to lag by 100 ms."""
    dump = copy.deepcopy(dump)
    dump["entries"] = [entry for entry in dump["entries"] if entry["time_created_ns"] <= time_ns]
    for entry in dump["entries"]:
        seen_ns = entry["time_discovered_completed_ns"]
        if seen_ns and seen_ns > time_ns:
            entry["retired"] = False
            if seen_ns > time_ns + 10**8:
                entry.update(state="scheduled", time_discovered_completed_ns=None)
    return dump


@pytest.mark.parametrize("seed", range(12))
def test_a_healthy_job_at_any_moment(seed, flights, judge):
    dumps, chance = flights("nccl-healthy"), random.Random(seed)
    entries = dumps[0]["entries"]
    now = chance.randrange(entries[0]["time_created_ns"], entries[-1][TIMES[2]])
    spread = chance.choice([10**6, 10**8, 10**9])
    verdict = judge({r: as_it_was(d, now + chance.randrange(spread)) for r, d in dumps.items()})
    assert all(each["status"] != "fault" for each in verdict["verdicts"])


def test_a_rank_that_ended_a_call_just_now_is_not_late(flights, judge):
    dumps = flights("nccl-watchdog")
    dumps[2]["entries"][-1]["retired"] = False
    assert answer(judge(dumps)) == ("inconclusive", [2])


def test_a_dump_of_the_run_before_is_judged_apart(flights, judge):
    dumps = flights("nccl-watchdog")
    dumps[2] = shifted(flights("nccl-other-collective")[1], -HOUR_NS)
    verdict = judge(dumps)
    assert [each["status"] for each in verdict["verdicts"]] == ["inconclusive"] * 2
    assert verdict["suspects"] == [2] and "judged apart" in verdict["warnings"][0]


def test_two_jobs_at_one_time_are_told_apart_by_their_folders():
    verdict = analyze(RECORDED / "recorders-gloo-absent", RECORDED / "recorders-gloo-other-group")
    assert sorted(map(answer, verdict["verdicts"])) == [(ORDER, [0]), ("inconclusive", [2])]


def test_the_newest_dump_of_a_rank_counts(flights, judge, tmp_path):
    dumps = flights("nccl-healthy")
    earlier = as_it_was(dumps[1], dumps[1]["entries"][-5]["time_created_ns"])
    verdict = judge(dumps, save_flights({1: earlier}, tmp_path / "earlier"))
    assert list(map(answer, verdict["verdicts"])) == [CLEAN]


def test_a_group_that_is_made_anew_counts_from_one(flights, judge):
    dumps = flights("gloo-healthy")
    for dump in list(dumps.values())[:3]:
        last = dump["entries"][-1]
        anew = {"pg_id": 9, "collective_seq_id": last["collective_seq_id"] - 1, "retired": False}
        later = {key: last[key] + 10**8 for key in ["time_created_ns"]}
        dump["entries"].append(last | anew | later | {"record_id": last["record_id"] + 1})
    assert judge(dumps)["status"] == "inconclusive"


def test_an_older_pytorch_numbers_batches_of_sends(flights, judge):
    dumps = flights("nccl-healthy")
    for rank in (0, 1):
        extra, entries = 0, dumps[rank]["entries"]
        for entry, following in zip(entries, [*entries[2:], None, None], strict=True):
            extra += bool(following and following["profiling_name"] == "nccl:coalesced")
            entry["collective_seq_id"] += extra * (entry["pg_id"] == 0)
    assert judge(dumps)["status"] != "fault"


def test_a_call_that_only_one_rank_makes_is_its_fault(flights, judge):
    dumps = flights("nccl-watchdog")
    for rank in (1, 3):
        dumps[rank]["entries"].pop()
    assert answer(judge(dumps)) == ("rank-desync", [0])


def test_a_rank_whose_gpu_has_not_begun_the_call(flights, judge):
    dumps = flights("nccl-absent")
    queued = {"state": "scheduled", "time_discovered_started_ns": None}
    record = {"record_id": dumps[2]["entries"][-1]["record_id"] + 1}
    dumps[2]["entries"].append(dumps[3]["entries"][-1] | queued | record)
    verdict = judge(dumps)
    assert answer(verdict) == (LATE, [2]) and "enqueued, but not begun" in verdict["summary"]


def test_a_call_of_gloo_failed_if_the_next_came_after_its_timeout(flights, judge):
    for later_ns, expected in [(2 * 10**9, (LATE, [2])), (10**8, UNSURE)]:
        dumps = flights("gloo-absent")
        for rank in (0, 1, 3):
            last = dumps[rank]["entries"][-1]
            steps = {"record_id": 1, "collective_seq_id": 1, "time_created_ns": later_ns}
            dumps[rank]["entries"].append(last | {key: last[key] + steps[key] for key in steps})
        assert answer(judge(dumps)) == expected


def test_gloo_shows_that_the_last_rank_has_no_dump_if_it_lists_it(flights, judge):
    dumps = flights("gloo-healthy")
    del dumps[3]
    for dump in dumps.values():
        dump["pg_config"][""]["ranks"] = "[0, 1, 2, 3]"
    assert judge(dumps)["needs"] == "The dump of rank 3."


def test_an_early_receive_passes_no_blame_on(flights, judge, tmp_path):
    dumps, log = flights("nccl-watchdog"), unpack("nccl-watchdog", tmp_path) / "log"
    receive = [entry for entry in dumps[2]["entries"] if "recv" in entry["profiling_name"]][-1]
    receive.update(state="scheduled", retired=False, time_discovered_completed_ns=None)
    assert answer(judge(dumps, log)) == (LATE, [2])


def test_a_timeout_makes_a_receive_a_wait(flights, judge, tmp_path):
    log = tmp_path / "log"
    log.write_text(
        "[rank3]:[E1231 08:05:00.000000000 ProcessGroupNCCL.cpp:689] [Rank 3] Watchdog caught "
        "collective operation timeout: WorkNCCL(SeqNum=3, OpType=RECV, NumelIn=8, NumelOut=8, "
        "Timeout(ms)=3000) ran for 3054 milliseconds before timing out.\n"
    )
    assert answer(judge(flights("nccl-idle-stages"), log)) == (LATE, [0])


def test_beside_the_log_of_its_timeout(tmp_path):
    folder = unpack("nccl-watchdog", tmp_path)
    verdict = analyze(folder / "pickle", folder / "log")
    assert (answer(verdict), len(verdict["verdicts"])) == ((LATE, [2]), 1)
    assert (
        "gave up waiting" in verdict["summary"] and "only have been slow" not in verdict["summary"]
    )


def test_an_error_in_the_log_explains_the_absence(tmp_path):
    folder = unpack("nccl-watchdog", tmp_path)
    error = "[rank2]: torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB\n"
    (folder / "log").write_text(error + (folder / "log").read_text())
    verdict = analyze(folder / "pickle", folder / "log")
    assert verdict["root_cause"]["ranks"] == verdict["suspects"] == [2]
    assert "out of memory" in verdict["summary"]


FORMS = {
    "rank_{}.pkl.gz": lambda dump: gzip.compress(pickle.dumps(dump, 2)),
    "nccl_trace_{}": lambda dump: pickle.dumps(dump, 5),
    "job7.rank{}.host3.json": lambda dump: (
        json.dumps(dump, indent=1).replace("\n", "\r\n").encode()
    ),
    "rank-{}/trace.json": lambda dump: json.dumps(dump).encode("utf-8-sig"),
    "{}.json": lambda dump: json.dumps(dump, sort_keys=True).encode("utf-16"),
}


@pytest.mark.parametrize("name", FORMS)
def test_however_it_was_saved(name, flights, judge, tmp_path):
    dumps = flights("nccl-chain")
    for rank, dump in dumps.items():
        path = tmp_path / "saved" / name.format(rank)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(FORMS[name](dump))
    assert analyze(tmp_path / "saved") == judge(dumps)


def refusal(path, data):
    path.write_bytes(data)
    result = eptrace("analyze", path, expect=2)
    assert str(path) in result.stderr
    return result.stderr


@pytest.mark.parametrize("protocol", [2, 4])
def test_nothing_in_a_pickle_is_run(protocol, flights, tmp_path):
    class Mischief:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    data = pickle.dumps(flights("gloo-healthy")[0] | {"more": Mischief()}, protocol)
    assert "more than plain data" in refusal(tmp_path / "rank_0", data)
    assert not (tmp_path / "made").exists()


def test_what_is_refused(tmp_path):
    folder, path = unpack("gloo-healthy", tmp_path), tmp_path / "rank_0"
    dump, real = load_flights(folder)[0], (folder / "pickle/rank_0").read_bytes()
    assert "cut short" in refusal(path, real[:-1])
    assert "cut short" in refusal(path, gzip.compress(real)[:-9])
    assert "cut short" in refusal(path, (folder / "json/rank_0.json").read_bytes()[:-1])
    assert "a pickle, but not" in refusal(path, pickle.dumps({"weights": [1.5]}))
    assert "does not end in a rank" in refusal(tmp_path / "trace", real)
    assert "below 4096" in refusal(tmp_path / "rank_4096", real)
    assert "version 2" in refusal(path, pickle.dumps(dump | {"version": "3.0"}))
    assert "lacks" in refusal(path, pickle.dumps(dump | {"entries": [{"record_id": "one"}]}))
    assert "100,000" in refusal(path, pickle.dumps(dump | {"entries": [{}] * 100_001}))
    assert "limit of 64 MiB" in refusal(path, gzip.compress(real + bytes(64 << 20), 1))
    loop, wide = [], ["x" * 1000]
    loop.append(loop)
    for _ in range(10):
        wide = [wide] * 10
    for value in (loop, wide):
        assert "limit of 16 levels or 64 MiB" in refusal(path, pickle.dumps(dump | {"more": value}))


def test_a_frame_stays_text(flights, tmp_path):
    dumps, name = flights("nccl-watchdog"), "<script>'\"{x}\x1b[2J\n"
    for dump in dumps.values():
        dump["entries"][-1]["frames"] = [{"name": name, "filename": "a.py", "line": 1}]
    folder = save_flights(dumps, tmp_path / "odd")
    text = eptrace("analyze", folder, "--html", tmp_path / "page.html", expect=1).stdout
    assert "<script>'\"{x}\\x1b[2J\\x0a" in text
    assert "<script>'" not in (tmp_path / "page.html").read_text()


def test_the_shared_tables_and_a_saved_database(tmp_path):
    folder = unpack("nccl-chain", tmp_path) / "pickle"
    verdict = analyze(folder, "--db", tmp_path / "saved.db")
    assert analyze(tmp_path / "saved.db") == verdict
    edges = query(
        tmp_path / "saved.db",
        "SELECT w.job_rank || '>' || a.job_rank AS edge FROM wait_edges e JOIN processes w"
        " ON w.id = process JOIN processes a ON a.id = awaited WHERE e.source = 'flight-recorder'",
    )
    assert sorted(row["edge"] for row in edges) == ["0>2", "0>3", "1>2", "1>3", "2>3"]


def test_dumps_of_another_time_are_not_joined(tmp_path):
    folder = unpack("nccl-absent", tmp_path)
    dumps = {rank: shifted(dump, HOUR_NS) for rank, dump in load_flights(folder).items()}
    later = save_flights(dumps, folder / "dumps/later")
    sources = [each["root_cause"]["source"] for each in analyze(folder / "dumps")["verdicts"]]
    assert sources == ["dump", "flight-recorder"]
    assert len(analyze(later.parent, "--latest")["verdicts"]) == 1
