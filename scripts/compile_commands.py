#!/usr/bin/env python3
"""Writes FOLDER/compile_commands.json for clang-tidy and clangd, from a dry run of make."""

import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

DEFAULT_FLAGS = ["-I.", "-Itracer/include", "-Ilib/include", "-D_GNU_SOURCE"]


def preprocessor_flags(words: list[str]) -> list[str]:
    flags = []
    for word, following in zip(words, words[1:] + [""], strict=True):
        if word in ("-isystem", "-include"):
            flags += [word, following]
        elif word.startswith(("-I", "-D")):
            flags.append(word)
    return flags


def flags_by_source() -> dict[str, list[str]]:
    goals = ["test-programs", "bench-programs", "fuzz-objects"]
    dry_run = subprocess.check_output(["make", "--dry-run", "-B", "V=1", *goals], text=True)
    found: dict[str, list[str]] = {}
    for line in dry_run.replace("\\\n", " ").splitlines():
        words = shlex.split(line) if " -I" in line else []
        for source in (word for word in words if word.endswith((".c", ".cu"))):
            found.setdefault(source, preprocessor_flags(words))
    return found


def cuda_flags(folder: Path) -> list[str]:
    """Lets a clang that is older than the toolkit parse its headers."""
    toolkit = Path(shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc").resolve().parent.parent
    (folder / "texture_fetch_functions.h").touch()
    return [
        *("-x", "cuda", "-std=c++20", "--cuda-device-only", "--cuda-gpu-arch=sm_86", "-nocudalib"),
        *(f"--cuda-path={toolkit}", "-Wno-unknown-cuda-version"),
        *("-include", "scripts/lint_cuda.h"),
        *("-Xclang", "-fcuda-allow-variadic-functions", "-D__CLANG_CUDA_TEXTURE_INTRINSICS_H__"),
        *("-isystem", str(folder), "-isystem", f"{toolkit}/include/cccl"),
    ]


def main() -> None:
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    known = flags_by_source()
    languages = {".c": ["-std=c11"], ".cu": cuda_flags(folder)}
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard", "*.c", "*.cu"]
    commands = []
    for source in subprocess.check_output(listing, text=True).splitlines():
        flags = languages[Path(source).suffix] + known.get(source, DEFAULT_FLAGS)
        arguments = ["clang", *flags, source]
        commands.append({"directory": str(Path.cwd()), "file": source, "arguments": arguments})
    (folder / "compile_commands.json").write_text(json.dumps(commands, indent=1))


if __name__ == "__main__":
    main()
