"""Runs the GPU tests' jobs in batches, since starting one takes longer than playing it.

A job that has a gate sets itself up, makes the file `ready` in its folder, and waits for the file
`go`. So the jobs of a batch start side by side while no kernel spins, and are then let go together.
One that needs the GPU to itself gets its turn afterwards, while the rest sit idle at their gates.
"""

import contextlib
import os
import shutil
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace

from dump_file import Trigger, read_dumps
from support import EPTRACE, analyze, eptrace

HANG_TIMEOUT_S = 3
SETUP_LIMIT_S, PLAY_LIMIT_S, STOP_LIMIT_S = 240, 30, 30
PEERS_DUMP_S = 1
# Each has a CUDA context, of about a gigabyte with NCCL.
PROCESSES_AT_ONCE = min(3 * os.cpu_count(), 48)


@dataclass(frozen=True)
class Job:
    name: str
    command: tuple
    environment: dict = field(default_factory=dict, compare=False)
    options: tuple | None = ()  # of `eptrace run`; None runs it untraced
    processes: int = 1
    has_gate: bool = True
    # An illegal access can end the timed waits of every process on the GPU.
    alone: bool = False
    # It does not end by itself, and is stopped after a dump with this trigger.
    stop_after: Trigger | None = None
    # What a library prints when its own start has failed. The job is then started afresh.
    false_start: str | None = None

    def untraced(self):
        return replace(self, name=f"{self.name}-untraced", options=None)


def wait_until(condition, limit_s):
    deadline = time.monotonic() + limit_s
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.1)
    return True


class Run:
    def __init__(self, job, folder):
        self.job, self.folder = job, folder
        self.dumps, self.log = folder / "dumps", folder / "log"
        self.process = self.trouble = None
        self.killed = False
        folder.mkdir(parents=True)

    def start(self):
        tracer = []
        if self.job.options is not None:
            tracer = [EPTRACE, "run", "--out", self.dumps, "--hang-timeout", HANG_TIMEOUT_S]
            tracer += [*self.job.options, "--"]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [str(word) for word in [*tracer, *self.job.command]],
                cwd=self.folder,
                env=os.environ | self.job.environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )

    def has_ended(self):
        return self.process.poll() is not None

    def has_false_start(self):
        return self.job.false_start and self.job.false_start in self.output

    def set_up(self, tries=3):
        if not self.job.has_gate:
            return
        self.start()
        ready = self.folder / "ready"
        wait_until(
            lambda: ready.exists() or self.has_ended() or self.has_false_start(), SETUP_LIMIT_S
        )
        if self.has_false_start() and tries > 1:
            self.kill()
            shutil.rmtree(self.folder)
            self.__init__(self.job, self.folder)
            self.set_up(tries - 1)
        elif not ready.exists():
            self.trouble = "it never got ready"
            self.stop()

    def play(self):
        if self.trouble:
            return
        began_ns = time.time_ns()
        (self.folder / "go").touch()
        if not self.job.has_gate:
            self.start()
        if not wait_until(lambda: self.has_ended() or self.is_dumped(began_ns), PLAY_LIMIT_S):
            self.trouble = f"it neither ended nor was dumped in {PLAY_LIMIT_S} s"
        wait_until(self.has_ended, PEERS_DUMP_S)
        self.stop()

    def is_dumped(self, since_ns):
        dumps = read_dumps(self.dumps) if self.job.stop_after else []
        return any(d.trigger == self.job.stop_after and d.time_ns > since_ns for d in dumps)

    def stop(self):
        self.process.terminate()
        if not wait_until(self.has_ended, STOP_LIMIT_S):
            self.trouble = self.trouble or "SIGTERM did not end it"
        self.kill()

    def kill(self):
        if self.process and not self.killed:
            self.killed = True
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()

    @property
    def output(self):
        return self.log.read_text(errors="replace")

    def verdict(self):
        """Also prints it, for pytest to show if the test fails."""
        print(eptrace("analyze", self.dumps).stdout)
        return analyze(self.dumps)


class Runs:
    """Runs a job when it is first asked for, with as many of those that follow as fit."""

    def __init__(self, jobs, folder):
        self.waiting, self.folder, self.runs = list(dict.fromkeys(jobs)), folder, {}

    def take_batch(self, first):
        self.waiting.remove(first)
        batch, room = [first], PROCESSES_AT_ONCE - first.processes
        while self.waiting and self.waiting[0].processes <= room:
            batch.append(self.waiting.pop(0))
            room -= batch[-1].processes
        return batch

    def run_batch(self, jobs):
        runs = [Run(job, self.folder / job.name) for job in jobs]
        self.runs |= {run.job: run for run in runs}
        with ThreadPoolExecutor(len(runs)) as pool, contextlib.ExitStack() as cleanup:
            for run in runs:
                cleanup.callback(run.kill)
            list(pool.map(Run.set_up, runs))
            list(pool.map(Run.play, [run for run in runs if not run.job.alone]))
            for run in runs:
                if run.job.alone:
                    run.play()

    def __getitem__(self, job):
        if job not in self.runs:
            self.run_batch(self.take_batch(job))
        run = self.runs[job]
        print(run.output[-3000:])
        assert not run.trouble, f"{job.name}: {run.trouble}"
        return run
