"""What `doctor` says of made-up nodes, and of the libraries installed on them."""

import re
import shutil

import pytest

from made_up_node import machine_fixture  # noqa: F401
from mock_job import MOCKS
from support import EPTRACE, ROOT, run

NCCL_EP = MOCKS / "group_epoch"
CHANNEL = "nvidia-caps-imex-channels/channel0"
DMA_BUF = {"MOCK_DMA_BUF": "1"}
TRAY = {"MOCK_GPU_NAME": "NVIDIA GB200"}


def doctor(machine, *arguments, **environment):
    """Nothing about a node is a failure, so the status is always 0."""
    env = {"LD_LIBRARY_PATH": str(MOCKS)} | environment
    command = (EPTRACE, "doctor", "--python", "true", *arguments)
    return run(*machine.enter, *command, env=env, expect=0).stdout


def lines(report, subject):
    return [" ".join(line.split()) for line in report.splitlines() if line[6:].startswith(subject)]


def advice_names(report):
    """Tells the pieces by their first line."""
    files = "".join(path.read_text() for path in ROOT.glob("adapters/*/*.advice"))
    pieces = re.findall(r"(?ms)^advice: (\S+)$.*?^say: (.*?)$", files)
    return {name for name, text in pieces if f"Advice: {text}" in report}


def test_a_well_set_up_node(machine):
    machine.mlx5("mlx5_0", "mlx5_10", "mlx5_2").module().device(CHANNEL)
    report = doctor(machine.nvidia("Other=0;PeerMappingOverride=0x1", 1), **DMA_BUF)
    assert lines(report, "RDMA") == [
        "ok RDMA 3 x mlx5_core, InfiniBand, 400 Gbps, firmware 28.39.1002, ACTIVE: "
        "mlx5_0:1 mlx5_2:1 mlx5_10:1"
    ]
    assert "ok    GPUDirect  peermem: nvidia_peermem; the GPU offers DMA-BUF" in report
    assert "ok    IBGDA      PeerMappingOverride=1, EnableStreamMemOPs=1, no GDRCopy" in report
    assert "ok    IMEX       1 channel in" in report
    assert f"note  memlock    {machine.memlock >> 10} KiB, so" in report


def test_a_node_without_adapters_is_not_blamed(machine):
    report = doctor(machine, NCCL_EP)
    assert "no adapter, which matters only" in report and "ok    memlock" in report
    assert not lines(report, "GPUDirect") and not lines(report, "IBGDA")
    assert "Advice" not in report


def test_odd_ports_stand_out(machine):
    machine.efa(32).mlx5("mlx5_0", "mlx5_1").down("mlx5_1")
    (machine.root / "dev/infiniband/uverbs32").chmod(0)
    machine.set("rdmap0s0", {"device/p2p": "NVIDIA"})
    report = doctor(machine.device(CHANNEL, 0))
    denied, down, efa = lines(report, "RDMA")
    assert denied.startswith("note") and denied.endswith("its uverbs device: mlx5_0:1")
    assert down.startswith("note") and down.endswith("DOWN, Polling: mlx5_1:1")
    assert efa.startswith("ok RDMA 32 x efa, 100 Gbps, ACTIVE: rdmap0s0:1") and len(efa) < 160
    assert "peermem: efa;" in report and "may write to no channel" in report


def test_what_is_not_known_is_not_held_against_a_library(machine):
    machine.mlx5().jam("mlx5_0", "ports/1/state")
    report = doctor(machine, NCCL_EP, LD_LIBRARY_PATH="")
    assert "state unknown, did not answer in time" in report
    assert "settings cannot be read" in report and "Advice" not in report


def test_strange_files_stay_text(machine):
    machine.mlx5("a\x1b[2J").set("a\x1b[2J", {"fw_ver": "\x1b]0;" + "x" * 9000})
    machine.efa(130).write("sys/class/infiniband/no-ports/fw_ver")
    report = doctor(machine)
    assert "\x1b" not in report and "a?[2J:1" in report
    assert "3 more ports were not read" in report


def in_container(machine):
    shutil.rmtree(machine.mlx5().root / "dev/infiniband")


@pytest.mark.parametrize(
    ("package", "build", "environment", "advice"),
    [
        ("deep_ep-1.2.1+9af0e0d.dist-info", lambda m: m, {}, set()),
        ("deep_ep-2.1.0.dist-info", lambda m: m, {}, {"deepep-needs-a-port"}),
        ("deep_ep-1.2.1.dist-info", in_container, {}, {"deepep-needs-a-port"}),
        ("deep_ep-1.2.1-py3.12-linux-x86_64.egg", lambda m: m.efa(), DMA_BUF, {"ibgda-needs-mlx5"}),
        ("deep_ep-0.1.0.dist-info", lambda m: m.efa(), {}, set()),
        ("sgl_deep_ep-0.1.2.dist-info", lambda m: m.efa(), DMA_BUF, {"ibgda-needs-mlx5"}),
        ("deep_ep-1.2.1.dist-info", lambda m: m.mlx5(), {}, {"deepep-needs-gpudirect"}),
        ("deep_ep-1.2.1.dist-info", lambda m: m.mlx5().nvidia(), DMA_BUF, {"ibgda-not-enabled"}),
        ("deep_ep-1.2.1.dist-info", lambda m: m.mlx5().nvidia().device("gdrdrv"), DMA_BUF, set()),
        ("uccl-0.1.dist-info", lambda m: m.efa(), DMA_BUF, {"uccl-ep-needs-peermem"}),
        ("uccl-0.1.dist-info", lambda m: m.efa().module("efa_nv_peermem"), {}, set()),
        ("uccl-0.1.dist-info", lambda m: m.mlx5().down(), {}, {"uccl-ep-needs-a-port"}),
        ("numpy-2.0.dist-info", lambda m: m.efa(), {}, set()),
    ],
)
def test_what_an_installed_package_misses(machine, tmp_path, package, build, environment, advice):
    (tmp_path / "site" / package).mkdir(parents=True)
    build(machine)
    site = {"PYTHONPATH": str(tmp_path / "site")}
    report = doctor(machine, "--python", "/usr/bin/python3", **site, **environment)
    assert advice_names(report) == advice


def test_the_first_copy_on_the_path_counts(machine, tmp_path):
    for place, version in (("a", "0.1.0"), ("b", "1.2.1")):
        (tmp_path / place / f"deep_ep-{version}.dist-info").mkdir(parents=True)
    machine.efa().module()
    for order, advice in (("ab", set()), ("ba", {"ibgda-needs-mlx5"})):
        path = ":".join(str(tmp_path / place) for place in order)
        report = doctor(machine, "--python", "/usr/bin/python3", PYTHONPATH=path)
        assert advice_names(report) == advice


@pytest.mark.parametrize(
    ("build", "environment", "advice"),
    [
        (lambda m: m.mlx5().down(), {}, {"gin-needs-a-port"}),
        (lambda m: m.mlx5(), {}, {"gin-needs-gpudirect", "little-locked-memory"}),
        (lambda m: m.efa(), DMA_BUF, {"little-locked-memory"}),
        (
            lambda m: m.efa().module(),
            {"NCCL_GIN_TYPE": "3"},
            {"gdaki-unsupported", "first-dispatch-on-device-path", "little-locked-memory"},
        ),
        (lambda m: m, TRAY, {"no-imex-channel"}),
        (lambda m: m, TRAY | {"NCCL_MNNVL_ENABLE": "0"}, set()),
        (lambda m: m.device(CHANNEL), TRAY, set()),
    ],
)
def test_what_nccl_ep_misses(machine, build, environment, advice):
    build(machine)
    assert advice_names(doctor(machine, NCCL_EP, **environment)) == advice
