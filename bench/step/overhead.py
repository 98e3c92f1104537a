"""Times a model-like step, traced against untraced, with 95% intervals.

A step's time depends on where the driver has put a process's buffers, so a process is one
observation, paired with an untraced one that took turns with it. Waves of fresh processes follow
until the steps' intervals are within 0.3%. $EPTRACE_NCCL_EP names an NCCL EP that compiles its
kernels at run time, so that they can be probed.
"""

import argparse
import json
import math
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

Sample = dict[str, float]

# Ranks may share a GPU. Few channels make NCCL start sooner, and NCCL EP uses none.
SHARED_GPU = {
    "NCCL_MULTI_RANK_GPU_ENABLE": "1",
    "NCCL_SOCKET_IFNAME": "lo",
    "NCCL_IB_DISABLE": "1",
    "NCCL_NVLS_ENABLE": "0",
    "NCCL_RAS_ENABLE": "0",
    "NCCL_MAX_NCHANNELS": "1",
}
# A rank that shared a hardware queue would wait for one that waits for it.
SIDE_BY_SIDE = {"CUDA_DEVICE_MAX_CONNECTIONS": "32", "NCCL_EP_TIMEOUT_MS": "5000"}
WANTED_MARGIN, FEWEST_PAIRS = 0.003, 20
PROBED = frozenset({"device"})
STEPS = {"graph": "step from a graph", "eager": "step, eager"}
HOST_TIMES = {
    "graph_launch": ("host, a graph launch", 30),
    "launch": ("host, a launch", 0.3),
    "call": ("host, an EP call", 1),
}


@dataclass
class Variant:
    name: str
    options: list[str] | None  # of `eptrace run`; None is untraced
    per_wave: int
    target: float | None = None  # for a step, in percent
    more_layers: frozenset[str] = frozenset()
    processes: list[list[Sample]] = field(default_factory=list)

    def means(self, measure: str) -> list[float]:
        return [statistics.mean(turn[measure] for turn in turns) for turns in self.processes]


class Sampler:
    def __init__(self, variant: Variant, options: argparse.Namespace, scratch: str) -> None:
        self.variant, self.eptrace = variant, options.build / "bin/eptrace"
        self.turns: list[Sample] = []
        folder = Path(tempfile.mkdtemp(dir=scratch))
        self.dumps, self.log = folder / "dumps", folder / "log"
        command = [options.build / "bench/step/step-sampler", str(options.ranks)]
        variables = SHARED_GPU | (SIDE_BY_SIDE if options.ranks > 1 else {}) | os.environ
        if options.deepep:
            command = [options.deepep, "-B", Path(__file__).with_name("deepep_sampler.py")]
            modules = options.build / "share/eptrace/repro/deepep"
            variables["PYTHONPATH"] = f"{modules}:{variables.get('PYTHONPATH', '')}"
        if variant.options is not None:
            tracing = ["--out", self.dumps, "--no-verdict", *variant.options]
            command[:0] = [self.eptrace, "run", *tracing, "--"]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                command,
                env=variables,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )

    def answer(self) -> Sample:
        assert self.process.stdout
        line = self.process.stdout.readline()
        if not line.startswith("{"):
            sys.exit(f"{self.variant.name}: the sampler failed\n{line}{self.log.read_text()}")
        return dict(json.loads(line))

    def take_turn(self) -> None:
        print(file=self.process.stdin, flush=True)
        self.turns.append(self.answer())

    def dismiss(self) -> None:
        assert self.process.stdin
        self.process.stdin.close()
        self.variant.processes.append(self.turns)

    def is_traced_as_meant(self) -> bool:
        """A figure counts only if the run was healthy, and its dumps have what they should."""
        if self.variant.options is None:
            return True
        command = [self.eptrace, "analyze", "--json", self.dumps]
        answer = subprocess.run(command, stdout=subprocess.PIPE, check=False)
        seen = json.loads(answer.stdout or '{"verdicts": []}')["verdicts"]
        layers = {name for verdict in seen for name in verdict["job"]["layers"]}
        return answer.returncode == 0 and layers == {"api", "launch"} | self.variant.more_layers


def run_waves(variants: list[Variant], options: argparse.Namespace, scratch: str) -> list[Sampler]:
    """Returns the last wave. Each starts while the one before it ends."""
    most = max(variant.per_wave for variant in variants)
    places = [variant for i in range(most) for variant in variants if i < variant.per_wave]
    deadline = time.monotonic() + options.seconds
    wave: list[Sampler] = []
    while not wave or (time.monotonic() < deadline and not is_precise(*variants)):
        ending, wave = wave, [Sampler(variant, options, scratch) for variant in places]
        for sampler in ending:
            sampler.process.wait()
            shutil.rmtree(sampler.dumps, ignore_errors=True)
        for sampler in wave:
            sampler.answer()
        for _ in range(options.turns):
            for sampler in wave:
                sampler.take_turn()
        for sampler in wave:
            sampler.dismiss()
        places.reverse()
    for sampler in wave:
        sampler.process.wait()
    return wave


def difference(traced: list[float], untraced: list[float]) -> tuple[float, float]:
    """The mean over pairs, and half the width of its 95% interval."""
    pairs = [ours - theirs for ours, theirs in zip(traced, untraced, strict=False)]
    if len(pairs) < 3:
        return statistics.mean(pairs), math.nan
    freedom = len(pairs) - 1
    students_t = 1.96 + 2.4 / freedom + 4.5 / freedom**2  # within 1% from 2 degrees on
    return statistics.mean(pairs), students_t * statistics.stdev(pairs) / math.sqrt(len(pairs))


def is_precise(untraced: Variant, *variants: Variant) -> bool:
    return len(untraced.processes) >= FEWEST_PAIRS and all(
        difference(variant.means(step), untraced.means(step))[1]
        <= WANTED_MARGIN * statistics.mean(untraced.means(step))
        for step in STEPS.keys() & untraced.processes[0][0]
        for variant in variants
        if variant.target
    )


def report(untraced: Variant, *variants: Variant) -> None:
    print(f"{'':22}{'untraced, us':>13}" + "".join(f"{v.name:>29}" for v in variants))
    counts = "".join(f"{len(v.processes):29}" for v in variants)
    print(f"{'processes':22}{len(untraced.processes):13}{counts}")
    for measure in untraced.processes[0][0]:
        base = statistics.mean(untraced.means(measure))
        is_step = measure in STEPS
        label, target = (STEPS[measure], None) if is_step else HOST_TIMES[measure]
        scale, unit = (100 / base, "%") if is_step else (1, "us")
        line = f"{label:22}{base:13.2f}"
        for variant in variants:
            added, margin = difference(variant.means(measure), untraced.means(measure))
            aim = f"(aim {target or variant.target})" if variant.target else ""
            line += f"{f'{added * scale:+.2f} ± {margin * scale:.2f} {unit} {aim}':>29}"
        print(line)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--seconds", type=float, default=110, help="start no wave after this")
    parser.add_argument("--turns", type=int, default=2, help="of each process")
    parser.add_argument("--ranks", type=int, default=1, help="as threads, side by side")
    parser.add_argument("--deepep", metavar="PYTHON", help="time the DeepEP of this Python instead")
    parser.add_argument("--no-exact", action="store_true", help="leave --exact out")
    parser.add_argument("--samples", type=Path, help="write every turn's times here, as JSON")
    options = parser.parse_args()
    # Processes of several ranks take far longer to start when many do so at once.
    per_wave = 5 if options.ranks == 1 else 1
    variants = [
        Variant("untraced", None, per_wave),
        Variant("with probes", [], per_wave, 1, PROBED),
        Variant("without probes", ["--layers", "api,launch"], per_wave, 0.5),
    ]
    if options.deepep:
        variants[1:] = [Variant("traced", [], per_wave, 0.5)]
    elif options.ranks == 1 and not options.no_exact:
        variants.append(Variant("--exact", ["--exact"], 1, None, PROBED))
    with tempfile.TemporaryDirectory() as scratch:
        last = {sampler.variant.name: sampler for sampler in run_waves(variants, options, scratch)}
        if options.samples:
            options.samples.write_text(json.dumps({v.name: v.processes for v in variants}))
        report(*variants)
        for name, sampler in last.items():
            if sampler.process.returncode or not sampler.is_traced_as_meant():
                sys.exit(f"{name}: not a healthy run, traced as meant\n{sampler.log.read_text()}")


if __name__ == "__main__":
    main()
