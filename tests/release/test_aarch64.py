"""Under qemu, the aarch64 build gives the recorded dumps the same verdicts as this one."""

import json

import pytest

from support import BUILD, RECORDED, analyze, run

ARM_BUILD = BUILD / "aarch64"
# qemu does not follow the exec that would lead there from bin/eptrace.
ANALYZER = ARM_BUILD / "libexec/eptrace/eptrace-analyzer"
QEMU = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"]
LIBRARIES = ["-E", f"LD_LIBRARY_PATH={ARM_BUILD}/sysroot/usr/lib/aarch64-linux-gnu"]


@pytest.mark.parametrize("name", sorted(path.name for path in RECORDED.iterdir() if path.is_dir()))
def test_same_verdict(name):
    result = run(*QEMU, *LIBRARIES, ANALYZER, "analyze", "--json", RECORDED / name)
    verdict = json.loads(result.stdout)
    # Only the rings of EP groups have events.
    assert verdict["job"]["events"] > 0 if verdict["job"]["group"] else verdict["seen"]
    assert verdict == analyze(RECORDED / name)
