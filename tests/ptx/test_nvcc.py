"""`eptrace nvcc` without a GPU: it compiles the toy library of tests/ptx, or hands over."""

import os
import re
import shutil
import signal
import subprocess
import time

import pytest

from support import BUILD, EPTRACE, ROOT, eptrace, run

TOY = ROOT / "tests" / "ptx"
SITES = (TOY / "toy.sites").read_text()
WRAPPER = BUILD / "libexec" / "eptrace" / "eptrace-nvcc"
BINDINGS = b"eptrace_bindings_v2"
HANDED_OVER = "handing over to"
DISPATCH = (
    "template __global__ void toy::exchange<false>(const __grid_constant__ toy::arguments);\n"
)
COMBINE = "template __global__ void toy::exchange<true>(const __grid_constant__ toy::arguments);\n"
BARRIER = "template __global__ void toy::meet<0>(toy::memory *, uint32_t *, uint32_t);\n"


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    """Also checks that no temporary file is left behind."""
    temporary = tmp_path / "temporary"
    temporary.mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TMPDIR", str(temporary))
    monkeypatch.setenv("EPTRACE_SITES", str(TOY / "toy.sites"))
    for name in ("EPTRACE_NVCC", "NCCL_EP_JIT_NVCC", "NVCC", "EPTRACE_JITTER"):
        monkeypatch.delenv(name, raising=False)
    yield
    assert not list(temporary.glob("eptrace-nvcc-*"))


def source(folder, text, name="kernels.cu"):
    (folder / name).write_text(f'#include "{TOY}/toy.cuh"\n{text}')
    return name


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return str(path)


def probes_in(ptx):
    return set(re.findall(r"// eptrace probe: (\w+)", ptx))


@pytest.mark.nvcc
def test_every_kind_of_site_gets_its_probe(tmp_path):
    name = source(tmp_path, DISPATCH + COMBINE + BARRIER)
    result = eptrace("nvcc", "--ptx", "-arch=sm_90", name, expect=0)
    ptx = (tmp_path / "kernels.ptx").read_text()
    assert result.stderr == "eptrace nvcc: probed 3 kernels\n"
    assert probes_in(ptx) >= {
        *("enter", "leave", "end", "cleaned", "sent", "got", "network_sent", "network_got"),
        *("read_begun", "timed_out", "masked", "arrived", "passed", "synced", "polled"),
    }
    assert "nanosleep" not in ptx


@pytest.mark.nvcc
def test_as_a_jit_compiler_it_writes_a_cubin_without_spills(tmp_path):
    name = source(tmp_path, DISPATCH + COMBINE, "my kernel's.cu")
    result = run(
        WRAPPER, "--cubin", name, "-o", "out.tmp.1", "-arch=sm_90a", "-Xptxas", "-v", expect=0
    )
    assert BINDINGS in (tmp_path / "out.tmp.1").read_bytes()
    assert set(re.findall(r"(\d+) bytes spill stores", result.stderr)) == {"0"}
    assert "#$" not in result.stderr


@pytest.mark.nvcc
def test_several_gencodes_in_parallel_with_a_dependency_file(tmp_path):
    gencodes = [f"-gencode=arch=compute_{a},code=[sm_{a},compute_{a}]" for a in (80, 90)]
    name = source(tmp_path, DISPATCH)
    result = eptrace("nvcc", "-c", "-MD", "-t", 2, "--keep", *gencodes, name, expect=0)
    assert "probed 2 kernels" in result.stderr
    assert "toy.cuh" in (tmp_path / "kernels.d").read_text()
    cubins = list(tmp_path.glob("*.cubin"))
    assert len(cubins) == 2
    assert all(BINDINGS in cubin.read_bytes() for cubin in cubins)


@pytest.mark.nvcc
def test_separately_compiled_files_link_into_a_program(tmp_path):
    main = 'int main() { puts("linked"); }'
    for name, text in (("a.cu", DISPATCH + main), ("b.cu", COMBINE)):
        result = eptrace("nvcc", "-dc", "-arch=sm_90", source(tmp_path, text, name), expect=0)
        assert "probed 1 kernel\n" in result.stderr
    assert eptrace("nvcc", "-arch=sm_90", "a.o", "b.o", "-o", "program", expect=0).stderr == ""
    assert run(tmp_path / "program", expect=0).stdout == "linked\n"


@pytest.mark.nvcc
def test_jitter_is_compiled_in_only_when_asked_for(tmp_path):
    name = source(tmp_path, DISPATCH)
    eptrace("nvcc", "--ptx", "-arch=sm_90", name, env={"EPTRACE_JITTER": "5"}, expect=0)
    assert "nanosleep" in (tmp_path / "kernels.ptx").read_text()


@pytest.mark.nvcc
@pytest.mark.parametrize(
    ("old", "new", "options", "reason"),
    [
        ("*/wait/has_word", "*/wait/renamed", (), "site `got`"),
        ("arguments 48", "arguments 56", (), "48 bytes, not 56"),
        ("site mask ", "site mesk ", (), "changed.sites:24: unknown kind of site"),
        ("site mask ", "site wait ", (), "changed.sites:24: `wait` sites go with no others"),
        ("lane / 2", "lane / nothing", (), "the probes do not compile"),
        ("", "", ("-G",), "-G cannot be probed"),
    ],
)
def test_what_is_unexpected_gets_the_plain_compilers_output(tmp_path, old, new, options, reason):
    (tmp_path / "changed.sites").write_text(SITES.replace(old, new))
    command = ("--cubin", "-arch=sm_90", *options, source(tmp_path, DISPATCH), "-o")
    result = eptrace("nvcc", *command, "ours", env={"EPTRACE_SITES": "changed.sites"}, expect=0)
    assert reason in result.stderr
    assert HANDED_OVER in result.stderr
    assert BINDINGS not in (tmp_path / "ours").read_bytes()
    if not options:
        run("nvcc", *command, "plain", expect=0)
        assert (tmp_path / "ours").read_bytes() == (tmp_path / "plain").read_bytes()


BY_NAME = (
    SITES.replace("arguments 48", "fields arguments\n\tstart-suffices")
    .replace("key = arg64(0)", "key = field(own)", 1)
    .replace("arg32(16)", "field(rank)")
    .replace("arg32(20)", "field(bank)")
    .replace("arg32(24)", "field(phases)")
)


def ptx_with(tmp_path, sites):
    (tmp_path / "own.sites").write_text(sites)
    command = ("nvcc", "--ptx", "-arch=sm_90", source(tmp_path, DISPATCH + COMBINE))
    said = eptrace(*command, env={"EPTRACE_SITES": "own.sites"}, expect=0).stderr
    return said, (tmp_path / "kernels.ptx").read_text()


@pytest.mark.nvcc
def test_fields_by_name_are_read_at_their_offsets(tmp_path):
    by_name, by_offset = (
        re.findall(r"ld\.param::entry.*", ptx_with(tmp_path, sites)[1])
        for sites in (BY_NAME, SITES)
    )
    assert by_name and by_name == by_offset


@pytest.mark.nvcc
@pytest.mark.parametrize(
    ("old", "new", "reason", "whole"),
    [("*/read_payload", "*/renamed", "site `read`", 1), ("(bank)", "(gone)", "field `gone`", 0)],
)
def test_a_kernel_that_falls_short_records_its_start(tmp_path, old, new, reason, whole):
    said, ptx = ptx_with(tmp_path, BY_NAME.replace(old, new))
    assert reason in said and said.endswith("only its start\neptrace nvcc: probed 2 kernels\n")
    kernels = [probes_in(kernel) for kernel in ptx.split(".entry")[1:]]
    assert sum("got" in probes for probes in kernels) == whole
    assert kernels.count({"declare", "enter"}) == 2 - whole and "eptrace_start_only" in ptx


@pytest.mark.nvcc
def test_without_its_key_a_kernel_cannot_even_start(tmp_path):
    said, ptx = ptx_with(tmp_path, BY_NAME.replace("(own)", "(gone)"))
    assert "no field `gone`" in said and HANDED_OVER in said and not probes_in(ptx)


@pytest.mark.nvcc
def test_other_kernels_are_left_alone(tmp_path):
    (tmp_path / "other.cu").write_text("__global__ void other(int *p) { *p = 1; }")
    result = eptrace("nvcc", "--ptx", "other.cu", expect=0)
    assert "compiled without probes" in result.stderr
    assert not probes_in((tmp_path / "other.ptx").read_text())


@pytest.mark.nvcc
def test_an_error_in_the_source_is_the_compilers_to_report(tmp_path):
    (tmp_path / "bad.cu").write_text("int broken = ;")
    plain = run("nvcc", "-c", "bad.cu")
    result = eptrace("nvcc", "-c", "bad.cu", expect=plain.returncode)
    assert plain.returncode != 0
    assert result.stderr.endswith(plain.stderr)


def test_a_compiler_that_is_no_nvcc_gets_the_arguments_and_decides_the_status(tmp_path):
    compiler = script(tmp_path / "cc", 'printf "[%s]" "$@" "$CICC_PATH"; exit 7')
    result = eptrace("nvcc", "-c", "a b.cu", "$HOME", env={"EPTRACE_NVCC": compiler}, expect=7)
    assert result.stdout == "[-c][a b.cu][$HOME][]"
    assert f"{HANDED_OVER} {compiler}" in result.stderr


def test_it_never_takes_itself_for_the_compiler(tmp_path):
    (tmp_path / "nvcc").symlink_to(WRAPPER)
    env = {"PATH": str(tmp_path), "NVCC": str(WRAPPER), "CUDA_HOME": "", "CUDA_PATH": ""}
    assert "found no nvcc" in run(tmp_path / "nvcc", "-c", "a.cu", env=env, expect=127).stderr


def test_a_make_variable_that_names_the_command_is_no_compiler(tmp_path):
    script(tmp_path / "nvcc", "echo real")
    env = {"PATH": str(tmp_path), "NVCC": f"{EPTRACE} nvcc", "CUDA_HOME": "", "CUDA_PATH": ""}
    assert eptrace("nvcc", "-c", "a.cu", env=env, expect=0).stdout == "real\n"


def test_the_version_changes_with_whatever_changes_the_probes(tmp_path):
    compiler = {"EPTRACE_NVCC": script(tmp_path / "cc", "echo release 13.0")}
    settings = [{}, {"EPTRACE_SITES": ""}, {"EPTRACE_JITTER": "1"}, {"EPTRACE_JITTER": "2"}]
    versions = [run(WRAPPER, "--version", env=compiler | s, expect=0).stdout for s in settings]
    assert all(version.startswith("release 13.0\neptrace ") for version in versions)
    assert len(set(versions)) == 3
    assert versions[2] == versions[3]


def test_an_interrupted_build_ends_its_compiler_and_does_not_start_again(tmp_path):
    compiler = script(tmp_path / "cc", "echo $$ >> started; exec sleep 60")
    env = os.environ | {"EPTRACE_NVCC": compiler}
    started = tmp_path / "started"
    with subprocess.Popen([WRAPPER, "-c", "a.cu"], env=env) as wrapper:
        while not started.exists() or not started.read_text():
            assert wrapper.poll() is None
            time.sleep(0.01)
        wrapper.terminate()
        assert wrapper.wait(timeout=30) == -signal.SIGTERM
    [pid] = started.read_text().split()
    with pytest.raises(ProcessLookupError):
        os.kill(int(pid), 0)


def jit_environment(tmp_path, **env):
    env = {"NVCC": shutil.which("true"), "NCCL_EP_JIT_CACHE_DIR": "", "XDG_CACHE_HOME": ""} | env
    show = "printenv NCCL_EP_JIT_NVCC EPTRACE_NVCC NCCL_EP_JIT_CACHE_DIR"
    result = eptrace("run", "--out", tmp_path / "out", "--", "sh", "-c", show, env=env, expect=0)
    return result.stdout.splitlines()


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    ("variable", "cache"),
    [
        ("HOME", "chosen/.cache/eptrace"),
        ("NCCL_EP_JIT_CACHE_DIR", "chosen/eptrace"),
        ("EPTRACE_CACHE_DIR", "chosen"),
    ],
)
def test_run_makes_it_the_jit_compiler_with_a_cache_of_its_own(tmp_path, variable, cache):
    wrapper, compiler, folder = jit_environment(tmp_path, **{variable: str(tmp_path / "chosen")})
    assert WRAPPER.samefile(wrapper)
    assert compiler == shutil.which("true")
    assert folder == str(tmp_path / cache)
    assert os.path.isdir(folder)


WAITS = """kernel dispatch _ZN3toy4meet*
let key = arg64(0)
let peer = own_rank + int(address - last_sent) / 4
site sent red.* /meet
site wait ld.relaxed.* /meet
"""


@pytest.mark.nvcc
def test_probes_of_long_waits_count_no_calls(tmp_path, monkeypatch):
    (tmp_path / "own.sites").write_text(WAITS)
    monkeypatch.setenv("EPTRACE_SITES", str(tmp_path / "own.sites"))
    eptrace("nvcc", "--cubin", "--keep", "-arch=sm_90", source(tmp_path, BARRIER), expect=0)
    ptx = (tmp_path / "kernels.ptx").read_text()
    assert probes_in(ptx) == {"declare", "enter", "before_signal", "sent", "polling"}
    assert "eptrace_start_only" not in ptx and "record_start" not in ptx


@pytest.mark.nvcc
def test_an_adapters_kernel_that_falls_short_leaves_its_module_the_others(tmp_path):
    sites = SITES.replace("common exchange\n", "common exchange\n\tsignals cleaned\n")
    said, ptx = ptx_with(tmp_path, sites.replace("*/read_payload", "*/renamed"))
    assert "site `read`" in said and said.endswith("no probes\neptrace nvcc: probed 1 kernel\n")
    assert sorted(bool(probes_in(kernel)) for kernel in ptx.split(".entry")[1:]) == [False, True]
    assert len(re.findall(r"\.global .* eptrace_left_out_\w{16};", ptx)) == 1


@pytest.mark.nvcc
@pytest.mark.parametrize(
    ("folder", "layers", "probed"),
    [("jit", "all", True), ("jit", "api,launch", False), ("other", "all", False)],
)
def test_nvcc_by_its_own_path_probes_what_an_adapter_names(tmp_path, folder, layers, probed):
    (tmp_path / "adapters/own").mkdir(parents=True)
    (tmp_path / "adapters/own/own.adapter").write_text("jit nvcc */jit/*.cu\n")
    (tmp_path / folder).mkdir()
    path = tmp_path / folder / source(tmp_path / folder, BARRIER)
    variables = {"EPTRACE_ADAPTERS": str(tmp_path / "adapters"), "EPTRACE_CACHE_DIR": "cache"}
    command = (shutil.which("nvcc"), "--ptx", "-arch=sm_90", path)
    said = eptrace("run", "--layers", layers, "--", *command, env=variables, expect=0).stderr
    assert bool(probes_in((tmp_path / "kernels.ptx").read_text())) == probed
    assert "eptrace nvcc" not in said
