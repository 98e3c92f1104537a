"""What other recorders leave of the jobs here, and what verdicts must say, fresh or recorded."""

import json
import pickle
import re
import tarfile
from dataclasses import dataclass

from support import RECORDED, ROOT, analyze

RELAY_ADAPTER = {"EPTRACE_ADAPTERS": str(ROOT / "tests/gpu/adapters")}
CORE_SETTINGS = {
    "CUDA_ENABLE_COREDUMP_ON_EXCEPTION": "1",
    "CUDA_COREDUMP_GENERATION_FLAGS": "skip_nonrelocated_elf_images,skip_global_memory,"
    "skip_shared_memory,skip_local_memory,skip_constbank_memory",
}
# For each fault of faulty_kernel.cu, its kind of finding and its CUDA error.
CORE_FAULTS = {
    "load": ("illegal-access", 700),
    "store": ("illegal-access", 700),
    "misaligned": ("illegal-access", 716),
    "assert": ("job-error", 710),
    "trap": (None, 719),
}


@dataclass(frozen=True)
class Scene:
    """A run of self_recording.py. An answer is a status or a kind of finding, with the suspects."""

    arguments: str
    flight: tuple
    ras: tuple | None = None
    line_of: int | None = None  # the rank whose Python line has to be named
    timed: bool = False
    traced: bool = False


CLEAN, UNSURE = ("clean", []), ("inconclusive", [])
ORDER, LATE = "collective-order", "late-rank"
RUNNING = ("no fault", None)
SCENES = {
    "gloo-healthy": Scene("healthy --after 2", CLEAN),
    "gloo-busy": Scene("busy --stagger 0.2", UNSURE),
    "gloo-absent": Scene("absent --timeout 1 --after 3", ("inconclusive", [2]), line_of=0),
    "gloo-absent-early": Scene("absent", ("inconclusive", [2]), line_of=0),
    "gloo-chain": Scene("chain --timeout 1 --after 3", ("inconclusive", [3]), line_of=2),
    "gloo-killed": Scene("killed --timeout 1 --after 3", UNSURE),
    "gloo-other-collective": Scene("other-collective --timeout 1 --after 3", (ORDER, [1]), None, 1),
    "gloo-other-group": Scene("other-group", (ORDER, [0]), line_of=0),
    "nccl-healthy": Scene("healthy --after 5", CLEAN, CLEAN),
    "nccl-busy": Scene("busy --after 3 --stagger 0.5 --again 6", UNSURE, RUNNING),
    "nccl-idle-stages": Scene("idle-stages --after 6 --again 6", UNSURE, CLEAN, timed=True),
    "nccl-watchdog": Scene("absent --timeout 3 --after 7", (LATE, [2]), ("inconclusive", [2]), 0),
    "nccl-absent": Scene("absent --after 6 --again 6", (LATE, [2]), (LATE, [2]), 0, True, True),
    "nccl-killed": Scene("killed --after 3", ("inconclusive", [2]), ("inconclusive", [2]), 0),
    "nccl-chain": Scene("chain --after 4 --again 6", (LATE, [3]), (LATE, [3]), 2),
    "nccl-other-collective": Scene(
        "other-collective --after 5", (ORDER, [1]), (ORDER, [1]), 1, traced=True
    ),
    "nccl-other-size": Scene("other-size --after 4", (ORDER, [3]), CLEAN, 3),
    "nccl-other-group": Scene("other-group --after 4 --again 6", (ORDER, [0]), UNSURE, 0),
}


def unpack(name, folder):
    """Returns a folder with the files that were recorded under that name."""
    with tarfile.open(RECORDED / f"recorders-{name}" / "files.tar.xz") as archive:
        archive.extractall(folder / name)
    return folder / name


def answer(verdict):
    cause = verdict["root_cause"]
    return cause["kind"] if cause else verdict["status"], verdict["suspects"]


def load_flights(folder):
    """Only for the dumps that the tests have made: Python's reader runs what a pickle names."""
    paths = sorted((folder / "pickle").iterdir())
    return {int(path.name.split("_")[1]): pickle.loads(path.read_bytes()) for path in paths}


def save_flights(flights, folder):
    folder.mkdir(parents=True, exist_ok=True)
    for rank, dump in flights.items():
        (folder / f"rank_{rank}").write_bytes(pickle.dumps(dump))
    return folder


def python_line(folder, rank):
    frames = load_flights(folder)[rank]["entries"][-1]["frames"]
    frame = next(frame for frame in frames if frame["filename"].endswith("self_recording.py"))
    return f"{frame['name']} (self_recording.py:{frame['line']})"


def check_scene(name, folder):
    scene = SCENES[name]
    for form in ("pickle", "json"):
        verdict = analyze(folder / form)
        assert (answer(verdict), verdict["warnings"]) == (scene.flight, []), form
    if scene.line_of is not None:
        assert python_line(folder, scene.line_of) in analyze(folder / "pickle")["summary"]
    if scene.ras:
        verdict = analyze(folder / "ras")
        assert not verdict["warnings"]
        assert (
            verdict["status"] != "fault" if scene.ras == RUNNING else answer(verdict) == scene.ras
        )
    if scene.traced:
        verdict = analyze(*(folder / part for part in ("dumps", "pickle", "ras")))
        assert (answer(verdict), len(verdict["verdicts"])) == (scene.flight, 1)
        assert verdict["root_cause"]["source"] == "dump"
        assert python_line(folder, scene.line_of) in json.dumps(verdict["symptoms"])


def check_core(fault, core, line):
    kind, error = CORE_FAULTS[fault]
    verdict = analyze(core, env=RELAY_ADAPTER)
    assert (verdict["cuda_error"], verdict["warnings"]) == (error, [])
    assert re.search(rf"relay\b.* at faulty_kernel.cu:{line}\b", verdict["summary"])
    if fault == "store":  # Its launch has ended by then, and its arguments are gone.
        assert answer(verdict) == (kind, []) and "call" not in verdict["summary"]
        return
    assert re.search("dispatch of relay's rank 1.*, call 3", verdict["summary"])
    assert answer(verdict) == ((kind, [1]) if kind else UNSURE)
    if kind:
        assert (verdict["root_cause"]["confidence"], verdict["root_cause"]["call"]) == ("proven", 3)


def check_core_beside_dumps(core, dumps, line):
    verdict = analyze(core, dumps, env=RELAY_ADAPTER)
    assert (answer(verdict), len(verdict["verdicts"])) == (("illegal-access", [1]), 1)
    assert verdict["root_cause"]["call"] == 3 and "1 core dump" in verdict["seen"]
    assert f"in kernel relay, at faulty_kernel.cu:{line}." in verdict["summary"]
    assert verdict["job"]["run"] and verdict["culprits"][0]["gpu"]
