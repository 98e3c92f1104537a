"""The adapter against FlashInfer's published wheels, with no GPU: `make test-flashinfer-pypi`."""

import re
from dataclasses import dataclass

import pytest

from adapter_layouts import block_for, check_no_other_adapter_matches, kernel_blocks
from flashinfer_jobs import SITES
from support import EPTRACE, ROOT, eptrace, run

pytestmark = [
    pytest.mark.nvcc,
    pytest.mark.skipif(not SITES, reason="$EPTRACE_FLASHINFER_SITES names no folder"),
]

ADAPTER = (ROOT / "adapters/flashinfer/flashinfer.adapter").read_text()
BLOCKS = kernel_blocks("flashinfer")
INCLUDES = "include csrc csrc/nv_internal csrc/nv_internal/include cutlass/include spdlog/include"
RECORD = "sizeof(MoeCommFifoConnInfo) == 256 && offsetof(MoeCommFifoConnInfo, tail) == 8"
# A whole module has hundreds of kernels. These keep one value of each switch that multiplies them.
NARROWED = {
    "SWITCH_TOP_K(value, NAME, ...)": "int NAME = 8",
    "SWITCH_SWIZZLE_MODE(value, NAME, ...)": "auto NAME = MoeA2ACombineSwizzleSFMode::LINEAR",
}


@dataclass(frozen=True)
class Source:
    names: tuple  # one in each release
    kernels: tuple
    assumed: str = "true"  # by the adapter, beside the offsets
    more: str = ""
    architecture: str = "sm_90a"
    most_registers: int = 64  # with which a block of its size can still be launched
    most_spilled: int = 0


SOURCES = {
    "one-sided": Source(
        ("moeAlltoAllKernels.cu",),
        ("moeA2ADispatchKernel", "moeA2ACombineKernel"),
        most_registers=255,
    ),
    "sentinel": Source(
        ("moe_alltoall_sentinel.cuh",),
        ("moeA2ASentinelDispatchKernel", "moeA2ASentinelCombineKernel"),
        more="using namespace flashinfer::moe_alltoall_sentinel;\n"
        "void *dispatch = (void *)moeA2ASentinelDispatchKernel<8, true, 0, false>;\n"
        "void *combine = (void *)moeA2ASentinelCombineKernel<8, true, false>;\n",
        architecture="sm_100a",
        most_registers=255,
        most_spilled=48,
    ),
    "two-sided": Source(
        ("trtllm_alltoall.cuh", "nvlink_two_sided_alltoall.cuh"),
        ("moeAllToAllKernel",),
        f"{RECORD} && RECV_FIFO_TOTAL_BYTES == 2097152"
        " && AllToAllChannelCommunicatorBase::GROUP_COUNT_PER_BLOCK == 8",
        most_registers=128,
    ),
    "routing": Source(
        ("trtllm_alltoall_prepare.cu", "nvlink_two_sided_prepare.cu"),
        ("computeCountAndIndiceDevice", "allToAllMetadataDevice"),
        f"{RECORD} && offsetof(MoeCommFifoConnInfo, count) == 16 && FIFO_SIZE_IN_U64 == 131072",
    ),
}
CASES = [
    pytest.param(site, mode, id=f"{site.name}-{mode}")
    for mode in SOURCES
    for site in SITES
    if mode != "sentinel" or not any(site.glob("flashinfer_python-0.6.*"))
]


def compile_to_ptx(data, original, text, architecture, folder):
    (folder / "kernels.cu").write_text(text)
    command = (
        EPTRACE,
        "nvcc",
        "-ptx",
        f"-arch={architecture}",
        "-std=c++17",
        "-w",
        "-DENABLE_BF16",
    )
    command += ("--expt-relaxed-constexpr", f"-I{original.parent}", "kernels.cu")
    command += tuple(f"-I{data / each}" for each in INCLUDES.split())
    said = run(*command, cwd=folder, expect=0, timeout=300).stderr
    return (folder / "kernels.ptx").read_text(), said


def narrowed(text):
    for head, value in NARROWED.items():
        macro = rf"#define {head.partition('(')[0]}\((?:.*\\\n)+.*\n"
        text = re.sub(macro, f"#define {head} {{ constexpr {value}; __VA_ARGS__; }}\n", text)
    return text


def named_offsets(block):
    """What the adapter reads, as (bits, offset, the name in its comment)."""
    paragraphs = [ADAPTER.partition(f" {block.pattern}\n")[2].partition("\n\n")[0]]
    for name in re.findall(r"use (\S+)", paragraphs[0]):
        paragraphs.append(ADAPTER.partition(f"common {name}\n")[2].partition("\n\n")[0])
    found = re.findall(r"arg(\d+)\((\d+)\).*# (\S+)", "\n".join(paragraphs))
    assert len(found) == len(block.find(r"\barg\d+\(")), f"an offset has no name in {block.pattern}"
    return found


def with_layouts(text, kernel, members):
    """Puts a struct of the kernel's parameters in front of it, which the PTX then tells about."""
    found = re.search(rf"(?:template <[^>]*>\s*)?__global__[^;{{]*?\b{kernel}\(", text)
    parameters = re.sub(r"//.*", "", text[found.end() : found.end() + 2000]).partition(")")[0]
    struct = f"arguments_of_{kernel}"
    layout = f"struct {struct} {{ {parameters.replace(',', ';')}; }};\n"
    for index, member in enumerate(members):
        layout += (
            f'extern "C" __device__ int layout_{kernel}_{index} = '
            f"1000 * offsetof({struct}, {member}) + 8 * sizeof((({struct} *)0)->{member});\n"
        )
    return text[: found.start()] + layout, text[found.start() :]


def argument_bytes(parameters):
    end = 0
    for align, bits, count in re.findall(
        r"\.param (?:\.align (\d+) )?\.[a-z](\d+) .*?(?:\[(\d+)\])?,?$", parameters, re.MULTILINE
    ):
        end += -end % int(align or int(bits) // 8) + int(bits) // 8 * int(count or 1)
    return end


@pytest.mark.parametrize(("site", "mode"), CASES)
def test_each_field_and_site_is_found(tmp_path, site, mode):
    source, data = SOURCES[mode], site / "flashinfer/data"
    (original,) = [path for name in source.names for path in data.glob(f"[ci]*/**/{name}")]
    text = narrowed(original.read_text())
    members = {}
    for kernel in source.kernels:
        offsets = [each for b in BLOCKS if kernel in b.pattern for each in named_offsets(b)]
        members[kernel] = sorted({member for _, _, member in offsets})
        before, after = with_layouts(text, kernel, members[kernel])
        text = f"{before}static_assert({source.assumed});\n{after}"
    ptx, said = compile_to_ptx(data, original, text + source.more, source.architecture, tmp_path)

    entries = re.findall(r"\.entry (\w+)\((.*?)\)", ptx, re.DOTALL)
    check_no_other_adapter_matches("flashinfer", [symbol for symbol, _ in entries])
    probed = 0
    for kernel in source.kernels:
        own = [entry for entry in entries if f"{len(kernel)}{kernel}" in entry[0]]
        assert own, f"there is no {kernel}"
        for symbol, parameters in own:
            block = block_for(BLOCKS, symbol)
            assert block.find(r"^arguments (\w+)") == [str(argument_bytes(parameters))], symbol
            probed += 1
        for bits, offset, member in named_offsets(block):
            name = f"layout_{kernel}_{members[kernel].index(member)}"
            assert f" {name} = {1000 * int(offset) + int(bits)};" in ptx, f"{member} has moved"

    assert said == f"eptrace nvcc: probed {probed} kernel{'s' * (probed > 1)}\n"
    assemble = ("ptxas", f"-arch={source.architecture}", "-v", "kernels.ptx")
    log = run(*assemble, cwd=tmp_path, expect=0).stderr
    assert max(map(int, re.findall(r"(\d+) bytes spill st", log))) <= source.most_spilled
    assert max(map(int, re.findall(r"Used (\d+) registers", log))) <= source.most_registers


@pytest.mark.parametrize("site", SITES, ids=lambda site: site.name)
def test_doctor_knows_the_release(site):
    report = eptrace("doctor", "--python", "true", site, expect=0).stdout
    assert "ok    FlashInfer 0." in report
    assert "one-sided: calls and signal words, with device probes" in report
    assert "two-sided: calls and signal words, with probes of long waits; timeout: none" in report
