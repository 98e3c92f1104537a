"""A root folder with glibc 2.28 and Python 3.9, and a wheel installed in a virtual environment."""

import json
import os
import platform
import shutil

from support import ROOT, run

ENTER = ROOT / "tests/release/enter-root.sh"
QEMU = shutil.which("qemu-aarch64-static")
PLATFORMS = {"x86_64": "linux-64", "aarch64": "linux-aarch64"}
PACKAGES = "/venv/lib/python3.9/site-packages"
TREE = f"{PACKAGES}/eptrace/tree"
UNWANTED = ("sqlite", "pcre2", "zstd", "archive", "elf", "dw", "cuda", "mpi")
LONG = 1200


class OldSystem:
    def __init__(self, root, arch):
        self.root = root
        self.arch = arch
        self.emulated = arch != platform.machine()
        root.mkdir()
        if self.emulated and QEMU:
            shutil.copy(QEMU, root / "qemu-aarch64")

    def obstacle(self):
        """Why this machine cannot run the root's programs, if it cannot."""
        if self.emulated and not (QEMU and self.arch == "aarch64"):
            return f"no static qemu for {self.arch}"
        # 127 says that only the command is missing.
        if run(ENTER, self.root, "/none").returncode != 127:
            return "no user namespaces, or for qemu a Linux before 6.7"
        return None

    def path(self, inside):
        return self.root / inside.lstrip("/")

    def add_glibc(self, sysroot):
        for folder in ("lib64", "usr/lib64/gconv", "usr/lib/locale/C.utf8"):
            shutil.copytree(sysroot / folder, self.root / folder, symlinks=True)
        (self.root / "lib").symlink_to("lib64")

    def add_python(self):
        where = ("--prefix", self.root / "python", "--platform", PLATFORMS[self.arch])
        what = ("--override-channels", "--channel", "conda-forge", "python=3.9", "pip")
        command = ("micromamba", "create", "--yes", "--no-pyc", *where, *what)
        run(*command, env={"CONDA_OVERRIDE_GLIBC": "2.28"}, expect=0, timeout=LONG)
        for name in UNWANTED:
            for library in list(self.root.glob(f"python/lib/**/lib{name}*.so*")):
                library.unlink()

    def install(self, wheel):
        shutil.copy(wheel, self.root)
        self.wheel = f"/{wheel.name}"
        self.run("/python/bin/python", "-m", "venv", "--without-pip", "/venv", expect=0)
        pip = "/python/lib/python3.9/site-packages/pip/__pip-runner__.py"
        self.run("python", pip, "install", "--no-index", self.wheel, expect=0)

    def run(self, *command, env=None, **options):
        """Runs a command inside, with nothing of this machine's environment but its PATH."""
        variables = {"PATH": f"/venv/bin:{os.environ['PATH']}", "HOME": "/tmp", **(env or {})}
        words = [f"{name}={value}" for name, value in variables.items()]
        return run("env", "-i", *words, ENTER, self.root, *command, timeout=300, **options)

    def analyze(self, *paths):
        result = self.run("eptrace", "analyze", "--json", *paths)
        assert result.returncode in (0, 1, 3), result.stderr
        return json.loads(result.stdout)
