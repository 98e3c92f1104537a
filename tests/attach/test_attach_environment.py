"""Programs that never load NCCL EP run as they would without the shim."""

import os
import shutil
import sys

import pytest

from support import BUILD, EPTRACE, run
from toy_job import node_fixture  # noqa: F401

SHIM = BUILD / "lib" / "eptrace" / "libeptrace-shim.so"
PROBE = """
import ctypes, os, subprocess
print("libeptrace-shim" in open("/proc/self/maps").read(), len(os.listdir("/proc/self/task")))
print(hasattr(ctypes.CDLL(None), "ncclEpDispatch"), hasattr(ctypes.CDLL("libm.so.6"), "cos"))
if os.fork() == 0:
    os._exit(7)
print(os.wait()[1] >> 8, subprocess.getoutput("echo child"))
"""
CALLS_NEXT = """
#define _GNU_SOURCE
#include <dlfcn.h>
int answer(void) { return ((int (*)(void))dlsym(RTLD_NEXT, "answer"))() + 1; }
"""


def traced(node, *command, program=EPTRACE, env=None):
    return run(program, *node.arguments("--layers", "all"), "--", *command, env=env, expect=0)


def says_only_that_nothing_was_traced(result):
    return [line.split(": ")[1] for line in result.stderr.splitlines()] == ["nothing was traced"]


def test_shim_is_loaded_and_inert(node):
    result = traced(node, sys.executable, "-c", PROBE)
    assert result.stdout.split() == ["True", "1", "False", "True", "7", "child"]
    assert says_only_that_nothing_was_traced(result) and node.dumps() == []


def test_shim_has_no_function_of_libc_but_dlsym():
    """Nsight Compute finds its own library as the one that has dlopen."""
    exported = run("nm", "-D", "--defined-only", "-j", SHIM, expect=0).stdout.split()
    prefixes = ("cu", "nccl", "nvshmem", "eptrace")
    assert [name for name in exported if not name.startswith(prefixes)] == ["dlsym"]


def test_shim_needs_only_the_c_library():
    lines = run("readelf", "-d", SHIM, expect=0).stdout.splitlines()
    needed = {line.split("[")[1].split(".")[0] for line in lines if "NEEDED" in line}
    assert {name for name in needed if not name.startswith("ld-")} <= {
        "libc",
        "libdl",
        "libpthread",
    }


@pytest.mark.unsanitized
def test_users_preload_stays_and_its_rtld_next_still_works(node, tmp_path):
    sources = {
        "preload.so": CALLS_NEXT,
        "answer.so": "int answer(void) { return 41; }",
        "main": '#include <stdio.h>\nint answer(void); int main(void) { printf("%d", answer()); }',
    }
    for output, source in sources.items():
        flags = ["-shared", "-fPIC"] if output != "main" else ["-xnone", tmp_path / "answer.so"]
        run("cc", "-xc", "-", *flags, "-ldl", "-o", tmp_path / output, input=source, expect=0)
    preload = {"LD_PRELOAD": str(tmp_path / "preload.so")}
    assert traced(node, tmp_path / "main", env=preload).stdout == "42"


def test_nested_runs_preload_once(node):
    inner = [EPTRACE, *node.arguments("--layers", "all"), "--"]
    assert traced(node, *inner, "printenv", "LD_PRELOAD").stdout.split() == [str(SHIM.resolve())]


def test_tree_with_a_space_in_its_path(node, tmp_path):
    tree = tmp_path / "my tools"
    for file in (EPTRACE, SHIM, BUILD / "libexec" / "eptrace" / "eptrace-nvcc"):
        copy = tree / file.relative_to(BUILD)
        os.makedirs(copy.parent, exist_ok=True)
        shutil.copy(file, copy)
    result = traced(node, "cat", "/proc/self/maps", program=tree / "bin" / "eptrace")
    assert f"{tree}/lib/eptrace/{SHIM.name}" in result.stdout
    assert says_only_that_nothing_was_traced(result)


def test_missing_shim_costs_the_job_nothing(node, tmp_path):
    (tmp_path / "bin").mkdir()
    result = traced(node, "echo", "ran", program=shutil.copy(EPTRACE, tmp_path / "bin"))
    assert result.stdout == "ran\n" and "will not be traced" in result.stderr
