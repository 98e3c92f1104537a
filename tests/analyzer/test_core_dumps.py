"""CUDA core dumps that a real GPU wrote for faulty_kernel.cu, and damaged ones."""

import gzip
import random
import struct

import pytest

from recorder_support import (
    RELAY_ADAPTER,
    UNSURE,
    answer,
    check_core,
    check_core_beside_dumps,
    unpack,
)
from support import RECORDED, analyze, eptrace, query, run

# As the source was when each was recorded.
LINES = {"load": 20, "store": 22, "misaligned": 22, "trap": 24, "assert": 25}
TOKEN = 0x5EC2E75EC2E75EC2  # an argument of the kernel, which stands for a user's data
GRIDS, WARPS, LANES = (0x80000000 + number for number in (12, 14, 15))


@pytest.fixture
def core(tmp_path):
    return lambda fault: next(unpack(f"core-{fault}", tmp_path).glob("*.nvcudmp"))


def sections(data, kind):
    """The offset of each one's header, and its own offset and size."""
    start, count = struct.unpack_from("<40xQ12xH", data)
    headers = [start + 64 * index for index in range(count)]
    found = [(at, *struct.unpack_from("<4xI16xQQ", data, at)) for at in headers]
    return [(at, offset, size) for at, own, offset, size in found if own == kind]


@pytest.mark.parametrize("fault", LINES)
def test_kernel_line_rank_and_call(fault, core):
    check_core(fault, core(fault), LINES[fault])


def test_beside_dumps_by_its_name_or_else_its_gpu(core):
    path = core("traced")
    check_core_beside_dumps(path, path.parent / "dumps", LINES["load"])
    check_core_beside_dumps(path.rename(path.with_name("gpu.core")), path.parent / "dumps", 20)


def test_that_of_another_process_is_judged_apart(core):
    verdict = analyze(core("load"), RECORDED / "torch-clean")
    assert [each["status"] for each in verdict["verdicts"]] == ["clean", "fault"]


def test_without_an_adapter_or_with_one_for_another_build(core, tmp_path):
    adapter = tmp_path / "adapters/relay/relay.adapter"
    adapter.parent.mkdir(parents=True)
    adapter.write_text("kernel dispatch _Z5relay*\n\targuments 40\n\tlet rank = arg32(8)\n")
    for adapters in ("", str(adapter.parents[1])):
        verdict = analyze(core("load"), env={"EPTRACE_ADAPTERS": adapters})
        assert answer(verdict) == ("illegal-access", [])
        assert verdict["summary"].endswith("in kernel relay, at faulty_kernel.cu:20.")


def test_a_log_gives_the_rank(core, tmp_path):
    log = tmp_path / "log"
    log.write_text("[rank5]: RuntimeError: CUDA error: an illegal memory access was encountered\n")
    verdict = analyze(core("store"), log)
    assert (answer(verdict), len(verdict["findings"])) == (("illegal-access", [5]), 1)
    assert "faulty_kernel.cu:22" in verdict["summary"]


def test_code_without_lines(core):
    path = core("load")
    path.write_bytes(path.read_bytes().replace(b".debug_line\0", b".other_name\0"))
    assert analyze(path)["summary"].endswith("(error 700) in kernel relay.")


def test_a_dump_on_request_shows_no_fault(core):
    path = core("trap")
    data = bytearray(path.read_bytes())
    ((_, warp, _),) = sections(data, WARPS)
    data[warp + 20] = 0
    path.write_bytes(data)
    verdict = analyze(path)
    assert answer(verdict) == UNSURE and "kernel relay running" in verdict["summary"]


def test_packed_or_piped(core):
    path = core("load")
    packed = path.with_name(path.name + ".gz")
    packed.write_bytes(gzip.compress(path.read_bytes()))
    assert analyze(packed, env=RELAY_ADAPTER) == analyze(path, env=RELAY_ADAPTER)
    with packed.open("rb") as pipe:
        assert "faulty_kernel.cu:20" in analyze("-", stdin=pipe)["summary"]


def test_no_argument_reaches_a_report_or_a_bundle(core, tmp_path):
    folder, out = core("traced").parent, tmp_path / "out"
    assert struct.pack("<Q", TOKEN) in core("traced").read_bytes()
    out.mkdir()
    options = [f"--{name}={out / name}" for name in ("db", "html", "json-file", "perfetto")]
    eptrace("analyze", folder, *options, env=RELAY_ADAPTER, expect=1)
    eptrace("collect", "--local", "--out", tmp_path / "bundle", folder, expect=0)
    bundle = run("zstd", "-dc", tmp_path / "bundle", text=False, expect=0).stdout
    assert not query(tmp_path / "bundle", "SELECT * FROM recorder_files")
    forms = [struct.pack("<Q", TOKEN), struct.pack(">Q", TOKEN), b"%d" % TOKEN, b"%x" % TOKEN]
    for data in [bundle, *(path.read_bytes() for path in out.iterdir())]:
        assert not [form for form in [*forms, b".cudbg"] if form in data]


def refusal(path, data):
    path.write_bytes(data)
    result = eptrace("analyze", path, expect=2)
    assert str(path) in result.stderr
    return result.stderr


def test_what_is_refused(core):
    path = core("load")
    real = path.read_bytes()
    for size in (40, 64, 68_672, len(real) - 1):
        assert "a CUDA core dump, but it is cut short" in refusal(path, real[:size])
    assert "cut short" in refusal(path, gzip.compress(real)[:-9])
    assert "of a CPU's process" in refusal(path, real[:18] + b"\x3e" + real[19:])
    for kind, field, value, reason in [
        (GRIDS, 24, 1 << 40, "cut short"),
        (LANES, 40, 0, "damaged"),
        (GRIDS, 32, 300 * 136, "limit of 256 kernels"),
    ]:
        data = bytearray(real)
        header = sections(real, kind)[0][0]
        struct.pack_into("<Q", data, header + field, value)
        if "limit" in reason:
            struct.pack_into("<Q", data, header + 24, 64)
        assert reason in refusal(path, data)


def test_damage_never_crashes(core):
    path, chance = core("load"), random.Random(1)
    real = path.read_bytes()
    used = [at for at, byte in enumerate(real) if byte]
    for _ in range(30):
        data = bytearray(real)
        for at in chance.sample(used, 40):
            data[at] = chance.randrange(256)
        path.write_bytes(data)
        result = eptrace("analyze", path, env=RELAY_ADAPTER)
        assert result.returncode in (1, 2, 3) and "cannot analyze" not in result.stderr
