"""What `doctor` says of made-up copies of FlashInfer. tests/flashinfer has the real ones."""

import re

import pytest

from support import eptrace


def doctor(site, version, *more):
    files = ("jit/comm.py", "data/csrc/trtllm_moe_alltoall.cu", "data/csrc/trtllm_alltoall.cu")
    for name in (*files, f"../flashinfer_python-{version}.dist-info/METADATA", *more):
        (site / "flashinfer" / name).parent.mkdir(parents=True, exist_ok=True)
        (site / "flashinfer" / name).touch()
    return eptrace("doctor", env={"PYTHONPATH": str(site)}, expect=0).stdout


@pytest.mark.parametrize(
    ("version", "grade"), [("0.6.18.post1", "ok"), ("0.6.1", "note"), ("0.6.180", "note")]
)
def test_only_a_known_release_is_promised(tmp_path, version, grade):
    report = doctor(tmp_path, version)
    assert report.count(f"{grade:5} FlashInfer {version}, ") == 1
    assert ("get launches only" in report) == (grade == "note")
    assert re.search("two-sided: calls and signal words.*; timeout: none", report)
    assert "sentinel" not in report and "no NCCL EP" not in report


@pytest.mark.nvcc
@pytest.mark.parametrize(
    "file", ["data/aot/mnnvl_moe_alltoall/module.so", "../flashinfer_jit_cache/__init__.py"]
)
def test_what_was_built_ahead_has_no_probes(tmp_path, file):
    report = doctor(tmp_path, "0.6.18", file)
    assert "one-sided: calls and signal words, but no probes" in report
