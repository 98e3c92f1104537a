"""What a snapshot adds, `eptrace dump`, `eptrace status`, and workers that attach from outside."""

import os
import signal
import subprocess
import sys

import pytest

from dump_file import Trigger, read_dumps
from support import EPTRACE, analyze, eptrace, run
from toy_job import TOY, node_fixture, wait_until  # noqa: F401


def ring_files(node):
    return list(node.rings.glob("*/*.eptrace"))


def test_notes_name_threads_and_children_but_no_arguments(node):
    script = 'sleep 61.5 <&- >&- 2>&- & until grep -q sleep /proc/$!/comm; do :; done; exec "$@"'
    node.start(command=("sh", "-c", script, "sh", TOY)).do("open hang")
    eptrace("dump", node.rings, expect=0)
    (dump,) = node.dumps()
    assert sum(line.startswith("thread") for line in dump.notes.splitlines()) == 2
    assert "(sleep) state" in dump.notes
    assert b"61.5" not in dump.data


def test_a_listed_path_opens_whatever_its_encoding(node):
    out = node.out.with_name(os.fsdecode(b"caf\xe9"))
    node.start().do("open hang")
    listed = subprocess.check_output([EPTRACE, "dump", "--out", out, node.rings])
    assert listed.splitlines() == [os.fsencode(path) for path in out.glob("*.eptrace")] != []


def test_on_dump_output_is_kept(node):
    command = 'echo "$EPTRACE_PID $EPTRACE_RANK $EPTRACE_TRIGGER"; echo "<oops>" >&2; cat; exit 3'
    job = node.start("--on-dump", command).do("open=2 trap")
    dump = node.await_dump()
    assert dump.notes.endswith(f"on-dump:\n{job.rank_pid} 2 timeout\n<oops>\n[exit status 3]\n")
    assert dump.checksums_match()


def test_endless_on_dump_output_is_cut(node):
    node.run("open", "--on-dump", "yes", expect=0)
    (dump,) = node.dumps()
    assert "[cut at 256 KiB]" in dump.notes
    assert len(dump.notes) < 270_000


def test_only_allowed_variables_are_recorded(node):
    env = {"NCCL_NET": "two\nhost=lines", "HF_TOKEN": "hunter2", "NCCL_COMM_ID": "hunter2"}
    node.run("open", env=env, expect=0)
    (dump,) = node.dumps()
    assert dump.facts["env.NCCL_NET"] == "two host=lines"
    assert b"hunter2" not in dump.data


def test_dump_into_another_folder(node, tmp_path):
    node.start().do("open calls=2")
    listed = eptrace("dump", node.rings, "--out", "here", cwd=tmp_path, expect=0).stdout
    (dump,) = read_dumps(tmp_path / "here")
    assert listed == f"here/{dump.path.name}\n"
    assert node.dumps() == []


def test_dump_from_inside_a_job_concerns_that_job(node):
    node.start().do("open=1")
    (session,) = node.rings.iterdir()
    node.start().do("open=2")
    eptrace("dump", env={"EPTRACE_SESSION": str(session)}, expect=0)
    assert [dump.rank for dump in node.dumps()] == [1]


@pytest.mark.parametrize("command", ["dump", "status"])
def test_nothing_to_find(node, command):
    assert str(node.rings) in eptrace(command, node.rings, expect=1).stderr
    assert "No such file" in eptrace(command, node.rings / "missing", expect=1).stderr
    eptrace(command, "one", "two", expect=2)


@pytest.mark.parametrize("damage", ["cut", "offset"])
def test_damaged_ring_is_named_and_the_others_are_saved(node, damage):
    job = node.start().do("open group=1 open")
    job.kill_group()
    wait_until(lambda: eptrace("status", node.rings).stdout.count("gone") == 2)
    bad = ring_files(node)[0]
    data = bad.read_bytes()
    bad.write_bytes(data[:9000] if damage == "cut" else data[:144] + b"\xff" * 8 + data[152:])
    assert bad.name in eptrace("dump", node.rings, expect=1).stderr
    assert len(node.dumps()) == 1
    assert ring_files(node) == [bad]


def test_status_shows_ranks_and_calls(node):
    env = {"EPTRACE_RUN_ID": "one"}
    idle = node.start(env=env).do("open=3 calls=5")
    failed = node.start(env=env).do("open=1 calls=2 trap sync")
    lines = eptrace("status", "--ring-dir", node.rings, expect=0).stdout.splitlines()
    assert [line.split()[2:9] for line in lines] == [
        ["RANK", "PID", "CALLS", "ENDED", "TIMEOUTS", "STATE", "LAST"],
        ["1/4", str(failed.rank_pid), "3", "2", "1", "error", "719"],
        ["3/4", str(idle.rank_pid), "5", "5", "0", "idle", "dispatch,"],
    ]


def test_workers_attach_to_a_supervisor_beside_them(node):
    supervisor, variables = node.serve()
    assert "no rank has a ring" in eptrace("status", node.rings, expect=0).stdout
    doomed, other = (node.spawn(TOY, f"open={rank}", "-", env=variables) for rank in (0, 1))
    other.do("calls=2")
    doomed.do("calls=2 hang").kill()
    doomed.wait()
    node.await_dump(rank=0, trigger=Trigger.DEATH, incident=1)
    node.await_dump(rank=1, trigger=Trigger.PEER, incident=1)
    supervisor.terminate()
    assert supervisor.finish() == 0
    assert node.leftovers() == []
    assert other.do("calls=2 close").finish() == 0


def test_name_is_taken_only_while_its_supervisor_lives(node):
    first, variables = node.serve()
    assert "in use" in eptrace(*node.arguments("--serve", "workers"), expect=1).stderr
    worker = node.spawn(TOY, "-", env=variables).do("open calls=2")
    for job in (first, worker):
        job.kill()
        job.wait()
    second, same_variables = node.serve()
    assert same_variables == variables
    second.send_signal(signal.SIGTERM)
    assert second.finish() == 0
    assert node.dumps(trigger=Trigger.RECOVERY, last_call=2)
    assert node.leftovers() == []


def test_worker_without_a_supervisor_says_so_once(node):
    env = {"EPTRACE_SESSION": str(node.rings / "gone")}
    worker = node.spawn(TOY, "open", "calls=1", "group=1", "open", env=env)
    assert worker.finish() == 0
    assert worker.messages.count("running untraced") == 1


def test_nonsense_at_the_socket_does_no_harm(node):
    job = node.start().do("open calls=1")
    script = """
import os, socket
for packet in (b"", b"x", bytes(288), b"\\1" + bytes(287), b"\\1" * 9999):
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as client:
        client.connect(".socket")
        socket.send_fds(client, [packet], [os.open(".settings", 0)] * 3)
        assert client.recv(1) == b""
"""
    (session,) = node.rings.iterdir()
    run(sys.executable, "-c", script, cwd=session, expect=0)
    assert job.do("calls=1").finish() == 0
    assert node.dumps(last_call=2)


def test_live_rings_can_be_analyzed_as_they_are(node):
    for rank in range(4):
        node.start(env={"EPTRACE_RUN_ID": "one"}).do(f"open={rank} calls=3")
    verdict = analyze(node.rings)
    assert (verdict["job"]["ranks"], verdict["warnings"]) == (4, [])
