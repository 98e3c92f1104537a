"""What `doctor` says of made-up copies of DeepEP. tests/deepep/test_wheels.py has the real ones."""

import pytest

from support import eptrace

LL = "_ZN7deep_ep12internode_ll8dispatchILb0ELb0ELi2048EEEv"
TAIL = "S3_S3_S3_iiiiiiiiibi"
V121 = f"{LL}PvS2_PiPlS3_S3_S4_S2_S3_S2_PKvPKl{TAIL}"
MAIN = f"{LL}PvS2_PiPlS3_S3_S3_S4_S2_S3_S2_PKvPKl{TAIL}"
HYBRID = f"{LL}PvS2_PiPlS3_PfS3_S3_S4_PKfS2_S3_S2_PKvPKlS7_{TAIL}"
INTRANODE = "_ZN7deep_ep9intranode22cached_notify_dispatchILi4EEEvPKiiPPvPPii"
INTERNODE = "_ZN7deep_ep9internode13cached_notifyILb0ELi4EEEviiiiPiiiPKiS4_S2_PvPS5_PS2_iibi"
V2 = "dispatch_impl<{}, {}>"
FATBIN = "\x50\xed\x55\xba\x01"
OLD_FILE = "deep_ep_cpp.cpython-312-x86_64-linux-gnu.so"
NEW_FILE = "deep_ep/_C.cpython-312-x86_64-linux-gnu.so"


def install(path, *strings):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes("\0".join(("", *strings, "")).encode("latin-1"))
    return path


def doctor(*places, expect=0):
    return eptrace("doctor", "--python", "true", *places, expect=expect).stdout


@pytest.mark.parametrize(
    ("kernel", "build", "is_timed"),
    [(V121, "v1.2.1", False), (MAIN, "main", True), (HYBRID, "hybrid-ep", False)],
    ids=["v1.2.1", "main", "hybrid-ep"],
)
def test_tells_the_build_by_its_kernels(tmp_path, kernel, build, is_timed):
    report = doctor(install(tmp_path / OLD_FILE, kernel, INTRANODE, INTERNODE))
    assert f"ok    DeepEP     {build} build" in report and "100 s upstream" in report
    assert f"low latency: arguments decoded{', but untested' * (kernel == HYBRID)}\n" in report
    assert "intranode: arguments decoded\n" in report
    assert "internode: arguments decoded, but untested\n" in report
    assert ("no timeout in the low-latency kernels" not in report) == is_timed
    assert "V2" not in report and "NCCL EP" not in report


def test_is_found_once_among_pythons_packages_and_nothing_is_missed(tmp_path):
    install(tmp_path / NEW_FILE, MAIN, V2)
    (tmp_path / "sgl_deep_ep-0.1.2.dist-info").mkdir()
    places = {"PYTHONPATH": str(tmp_path), "LD_LIBRARY_PATH": str(tmp_path / "deep_ep")}
    report = eptrace("doctor", env=places, expect=0).stdout
    assert report.count("sgl_deep_ep 0.1.2") == 1 and "timeout: about 1,000 s" in report
    assert "V2 over NVLink: arguments decoded" in report
    assert "V2 over a network: arguments decoded, but untested" in report
    assert "NCCL EP" not in report


def test_one_changed_kernel_spoils_its_family_alone(tmp_path):
    report = doctor(install(tmp_path / OLD_FILE, MAIN + "i", MAIN, INTRANODE))
    assert "note  DeepEP" in report and "low latency: arguments unknown" in report
    assert "intranode: arguments decoded\n" in report


def test_parts_of_names_are_no_kernels(tmp_path):
    others = (f"_Z99__device_stub_{MAIN}Pv", f"{MAIN}i.cold", FATBIN, LL)
    assert "low latency: arguments decoded" in doctor(install(tmp_path / OLD_FILE, MAIN, *others))


def test_the_prerelease_is_not_decoded(tmp_path):
    install(tmp_path / "deep_ep_v25" / "_C.so", V2, "&deep_ep::ep::combine_impl")
    report = doctor(tmp_path)
    assert "note  DeepEP     2.5 build" in report and "2.5 is not decoded" in report
    assert "arguments decoded" not in report


def test_an_extension_with_no_known_kernel(tmp_path):
    (tmp_path / OLD_FILE).write_text(MAIN[:20])
    report = doctor(tmp_path)
    assert "note  DeepEP     unknown build" in report and "launches only" in report


def test_another_packages_extension_is_left_alone(tmp_path):
    install(tmp_path / "torch" / "_C.so", MAIN)
    assert "FAIL  library" in doctor(tmp_path / "torch", expect=1)
