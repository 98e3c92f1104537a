"""Each way of installing gives a tree that works after it is moved and its sources are deleted."""

import os
import re
import shutil
from pathlib import Path

import pytest

from support import BUILD, RECORDED, ROOT, run

JOBS = f"-j{os.cpu_count()}"
LONG = 1200
# An outer make's variables would send these builds into its own build folder.
OWN_MAKE = {"MAKEFLAGS": ""}
DATA = {".adapter", ".advice", ".logs"}
KERNEL = "template __global__ void toy::meet<0>(toy::memory *, uint32_t *, uint32_t);\n"
CONSUMER = """
#include <epref/epref.h>
#include <eptrace/eptrace.h>
int main(void) { eptrace_ring__close(0); epref_group__destroy(0); return 0; }
"""


def make(folder, *arguments):
    run("make", JOBS, "-C", folder, *arguments, expect=0, timeout=LONG, env=OWN_MAKE)


def install_and_move(sources, work, *settings):
    make(sources, "install", f"DESTDIR={work}/stage", "PREFIX=/opt/eptrace", *settings)
    shutil.rmtree(sources)
    return (work / "stage/opt/eptrace").rename(work / "moved")


def from_tarball(work):
    make(ROOT, "dist", f"BUILD={work}")
    (tarball,) = work.glob("eptrace-*.tar.gz")
    run("tar", "-xf", tarball, "-C", work, expect=0)
    return install_and_move(work / tarball.name.removesuffix(".tar.gz"), work)


def from_git_without_cuda(work):
    run("git", "clone", "--quiet", f"file://{ROOT}", work / "clone", expect=0)
    return install_and_move(work / "clone", work, "NVCC=")


def from_debian_package(work):
    make(ROOT, "deb", f"BUILD={BUILD}")
    (package,) = BUILD.glob("eptrace_*.deb")
    depends = run("dpkg-deb", "--field", package, "Depends", expect=0).stdout
    assert all(name in depends for name in ("libsqlite3", "libarchive", "libelf", "libdw"))
    run("dpkg-deb", "--extract", package, work, expect=0)
    return work / "usr"


@pytest.fixture(scope="module", params=[from_tarball, from_git_without_cuda, from_debian_package])
def tree(request, tmp_path_factory):
    return request.param(tmp_path_factory.mktemp("install"))


def commands(tree):
    return re.findall(r"^  ([a-z]+) ", run(tree / "bin/eptrace", "--help", expect=0).stdout, re.M)


@pytest.mark.mpi
def test_demo_names_the_cause(tree, tmp_path):
    demo = run(tree / "share/eptrace/demo.sh", cwd=tmp_path, expect=0, timeout=300)
    assert "Root cause: handle aliasing" in demo.stdout


def test_job_gets_the_installed_shim(tree, tmp_path):
    job = run(tree / "bin/eptrace", "run", "--", "cat", "/proc/self/maps", cwd=tmp_path, expect=0)
    assert f"{tree}/lib/eptrace/" in job.stdout


def test_the_adapters_are_installed_and_read(tree):
    data = {path.relative_to(ROOT) for path in ROOT.glob("adapters/*/*") if path.suffix in DATA}
    assert Path("adapters/nccl-ep/nccl-ep.adapter") in data
    assert all((tree / "share/eptrace" / path).is_file() for path in data)
    log = ROOT / "tests/logs/nccl-ep-ll-cycle-srun.log"
    assert "rank desync" in run(tree / "bin/eptrace", "analyze", log, expect=1).stdout


@pytest.mark.nvcc
def test_a_site_file_may_be_named_or_dropped_in(tree, tmp_path):
    toy = ROOT / "tests/ptx"
    (tmp_path / "kernel.cu").write_text(f'#include "{toy}/toy.cuh"\n{KERNEL}')

    def is_probed(**env):
        command = (tree / "bin/eptrace", "nvcc", "--ptx", "-arch=sm_90", "kernel.cu")
        run(*command, cwd=tmp_path, env=env, expect=0)
        return "eptrace probe" in (tmp_path / "kernel.ptx").read_text()

    assert not is_probed()
    assert is_probed(EPTRACE_SITES=str(toy / "toy.sites"))
    shutil.copy(toy / "toy.sites", tree / "share/eptrace/sites/toy.sites")
    assert is_probed()


def test_help_version_and_man_page_everywhere(tree):
    programs = {"eptrace": [tree / "bin/eptrace"], "eptrace-repro": [tree / "bin/eptrace-repro"]}
    programs |= {f"eptrace-{name}": [tree / "bin/eptrace", name] for name in commands(tree)}
    assert "eptrace-analyze" in programs
    for name, program in programs.items():
        assert run(*program, "--help", expect=0).stdout.startswith("Usage:")
        assert re.search(r"\d+\.\d+\.\d+", run(*program, "--version", expect=0).stdout)
        assert list(tree.glob(f"share/man/man1/{name}.1*"))


@pytest.mark.parametrize("name", ["eptrace", "epref"])
def test_library_exports_only_its_api(tree, name):
    symbols = run("nm", "--dynamic", "--defined-only", tree / f"lib/lib{name}.so.0", expect=0)
    exported = re.findall(r" [^A] (\S+)$", symbols.stdout, re.M)
    headers = "".join(header.read_text() for header in tree.glob(f"include/{name}/*.h"))
    assert exported
    for symbol in exported:
        function, version = symbol.split("@@")
        assert function in headers
        assert version.endswith(".0")


def test_pkg_config_builds_a_program(tree, tmp_path):
    (tmp_path / "main.c").write_text(CONSUMER)
    search = {"PKG_CONFIG_PATH": f"{tree}/lib/pkgconfig"}
    flags = run("pkg-config", "--cflags", "--libs", "epref", env=search, expect=0).stdout.split()
    run("cc", "main.c", *flags, cwd=tmp_path, expect=0)
    run(tmp_path / "a.out", env={"LD_LIBRARY_PATH": f"{tree}/lib"}, expect=0)


def test_cmake_builds_a_program(tree, tmp_path):
    (tmp_path / "main.c").write_text(CONSUMER)
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.16)\n"
        "project(consumer C)\n"
        "find_package(eptrace 0.1 REQUIRED)\n"
        "add_executable(main main.c)\n"
        "target_link_libraries(main eptrace::epref)\n"
    )
    run("cmake", "-B", "out", f"-DCMAKE_PREFIX_PATH={tree}", cwd=tmp_path, expect=0)
    make(tmp_path / "out")
    run(tmp_path / "out/main", expect=0)


def test_the_example_works_as_its_page_says(tree, tmp_path):
    page = (tree / "share/doc/eptrace/docs/instrumenting.md").read_text()
    commands = re.search(r"```\nprefix=.*?\n(.*?)```", page, re.S)[1]
    env = {"prefix": str(tree), "PATH": f"{tree}/bin:{os.environ['PATH']}"}
    result = run("sh", "-ec", commands, cwd=tmp_path, env=env, expect=1)
    assert "Root cause: stale generation" in result.stdout


def test_the_python_package_finds_its_tree(tree):
    script = "import eptrace, sys; print(eptrace.analyze(sys.argv[1])['status'])"
    env = {"PYTHONPATH": f"{tree}/share/eptrace/python"}
    assert run("python3", "-Bc", script, RECORDED / "wedge", env=env).stdout == "fault\n"


def test_a_program_built_for_release_0_1_is_traced(tree, tmp_path):
    """The archive has that release's example and headers, whose inline probes write the ring."""
    run("tar", "-xf", ROOT / "tests/release/example-0.1.tar.xz", cwd=tmp_path, expect=0)
    link = (f"-L{tree}/lib", f"-Wl,-rpath,{tree}/lib", "-leptrace", "-pthread")
    run("cc", "-Itracer/include", "examples/instrumented.c", *link, cwd=tmp_path, expect=0)

    def verdict(out, *arguments, expect):
        eptrace = tree / "bin/eptrace"
        run(eptrace, "run", "--out", out, "--", "./a.out", *arguments, cwd=tmp_path, expect=0)
        return run(eptrace, "analyze", out, cwd=tmp_path, expect=expect).stdout

    verdict("clean", expect=0)
    assert "Root cause: stale generation" in verdict("stale", "--forget-clean", expect=1)
