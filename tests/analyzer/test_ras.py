"""Reports of NCCL's RAS. test_flight_recorder.py has the verdicts on the recorded scenes."""

import gzip
import json
import re

import pytest

from recorder_support import CLEAN, LATE, ORDER, UNSURE, answer, unpack
from support import analyze, eptrace

DEAD = "dead-rank", [2]


@pytest.fixture
def report(tmp_path):
    return lambda scene, name: (unpack(scene, tmp_path / "recorded") / "ras" / name).read_text()


@pytest.fixture
def judge(tmp_path):
    def judge_text(text):
        (tmp_path / "report").write_bytes(text.encode() if isinstance(text, str) else text)
        return analyze(tmp_path / "report")

    return judge_text


def parsed(text):
    return json.loads(text[text.index("{") :])


def ranks_of(report, key="ranks"):
    return [rank for communicator in report["communicators"] for rank in communicator[key]]


@pytest.mark.parametrize("name", ["first.txt", "first.json"])
@pytest.mark.parametrize(
    ("scene", "expected"),
    [
        ("nccl-healthy", CLEAN),
        ("nccl-absent", ("inconclusive", [2])),
        ("nccl-killed", ("inconclusive", [2])),
        ("nccl-other-collective", (ORDER, [1])),
    ],
)
def test_one_report_in_any_form(scene, expected, name, report, judge):
    text = report(scene, name)
    verdict = judge(text)
    assert (answer(verdict), verdict["warnings"]) == (expected, [])
    from_ncclras = re.sub("^(OK\n)+", "", text)
    assert judge(gzip.compress(from_ncclras.replace("\n", "\r\n").encode())) == verdict
    assert judge(text.rstrip().encode("utf-16")) == verdict


def test_two_reports_in_one_file_show_a_wait(report, judge):
    first, second = (report("nccl-chain", name) for name in ("first.json", "second.json"))
    verdict = judge(first + second)
    assert (answer(verdict), verdict["waiters"]) == ((LATE, [3]), [0, 1, 2])
    assert verdict["culprits"][0]["pid"] == ranks_of(parsed(first))[3]["pid"]
    assert judge("".join(json.dumps(parsed(text)) + "\n" for text in (second, first))) == verdict
    assert answer(judge(first + first)) == ("inconclusive", [3])


def test_a_rank_that_keeps_its_distance_is_not_stuck(report, judge):
    later = parsed(report("nccl-absent", "second.json"))
    for rank in ranks_of(later):
        rank["collective_counts"]["AllReduce"] += 100
    assert (
        judge(report("nccl-absent", "first.json") + json.dumps(later))["status"] == "inconclusive"
    )


def test_ranks_may_idle_in_a_broadcast(report, judge):
    texts = [report("nccl-absent", name) for name in ("first.json", "second.json")]
    swapped = "".join(texts).replace("AllReduce", "@").replace("Broadcast", "AllReduce")
    assert answer(judge(swapped.replace("@", "Broadcast"))) == UNSURE


def test_reports_of_two_runs_are_judged_apart(report, judge):
    verdict = judge(report("nccl-absent", "first.json") + report("nccl-chain", "second.json"))
    assert sorted(map(answer, verdict["verdicts"])) == [
        ("inconclusive", [2]),
        ("inconclusive", [3]),
    ]


def test_a_rank_that_was_given_up(report, judge):
    text = report("nccl-killed", "first.json")
    assert (
        answer(judge(text.replace('"considered_dead": false', '"considered_dead": true'))) == DEAD
    )
    text = report("nccl-killed", "first.txt")
    heading = "DEAD\n  1 job process is considered dead (unreachable via the RAS network)\n"
    assert answer(judge(re.sub("(?m)^INCOMPLETE\n.*\n", heading, text))) == DEAD


def test_a_rank_that_hears_from_nobody_blames_nobody(report, judge):
    alone = parsed(report("nccl-healthy", "first.json"))
    for communicator in alone["communicators"]:
        lost = {"status": {"unresponsive": True, "considered_dead": True}, "collective_counts": {}}
        communicator["missing_ranks"] = [rank | lost for rank in communicator["ranks"][1:]]
        del communicator["ranks"][1:]
    assert answer(judge(json.dumps(alone))) == UNSURE


def test_a_silent_rank_that_the_flight_recorder_waits_for(tmp_path):
    folder = unpack("nccl-killed", tmp_path)
    verdict = analyze(folder / "pickle", folder / "ras")
    assert (answer(verdict), len(verdict["verdicts"])) == (DEAD, 1)
    assert "self_recording.py:" in verdict["symptoms"][0]["summary"]


def test_an_error(report, judge):
    failed = parsed(report("nccl-healthy", "first.json"))
    ranks_of(failed)[1]["status"]["async_error"] = 2
    text = report("nccl-healthy", "first.txt").replace(
        "Warnings\n",
        "#0-0 (00000000000000ab) ERROR\n  Asynchronous error on 1 rank\n  Rank 1 reported System"
        " error -- GPU 0 managed by process 7 on node 10.0.0.1\n\nWarnings\n",
    )
    for verdict in (judge(json.dumps(failed)), judge(text)):
        assert answer(verdict) == ("inconclusive", [1]) and "System error" in verdict["summary"]


def test_a_text_that_names_no_rank_of_the_job(report, judge):
    verdict = judge(report("nccl-chain", "first.txt"))
    assert answer(verdict) == UNSURE and re.search(r"pid \d+ on 127.0.0.1", verdict["summary"])


def test_no_communicator_is_not_clean(report, judge):
    empty = parsed(report("nccl-healthy", "first.json")) | {"communicators": []}
    assert answer(judge(json.dumps(empty))) == UNSURE


@pytest.mark.parametrize(
    ("name", "change", "reason"),
    [
        ("first.json", lambda text: text[:-3], "cut short"),
        ("first.json", lambda text: text.replace('"size": 4', '"size": 5000'), "4096 ranks"),
        ("first.json", lambda text: text.replace('"rank": 1', '"rank": 9'), "lacks its number"),
        ("first.txt", lambda text: text[: text.index("Warnings")], "cut short"),
        ("first.txt", lambda text: text[: text.index("#0-0")], "cut short"),
        ("first.txt", lambda text: text[: text.index("  Rank 2")], "cut short"),
        ("first.txt", lambda text: text.replace("#0-0", "#7-0"), "damaged"),
    ],
)
def test_what_is_refused(name, change, reason, report, tmp_path):
    path = tmp_path / name
    path.write_text(change(report("nccl-absent", name)))
    message = eptrace("analyze", path, expect=2).stderr
    assert f"{path}: a report of NCCL's RAS, but" in message and reason in message


def test_a_log_that_begins_with_the_version_is_a_log(judge):
    verdict = judge("NCCL version 2.30.7+cuda13.3\nCUDA error: out of memory\n")
    assert verdict["job"]["layers"] == ["log"]
