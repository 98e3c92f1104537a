#!/bin/bash
# Runs clang-tidy on the named C and CUDA files, or on all of them, with the flags of the build.
set -euo pipefail
cd "$(dirname "$0")/.."

database=build/lint
python3 scripts/compile_commands.py "$database"

jobs=1
if [ $# -eq 0 ]; then
	mapfile -t sources < <(git ls-files '*.c' '*.cu')
	set -- "${sources[@]}"
	jobs=$(nproc)
fi

# C++ reserves names with two underscores, which is how our C headers join object and verb.
printf '%s\n' "$@" | sed '/\.cu$/s/^/--checks=-bugprone-reserved-identifier /' |
	xargs -L1 -P "$jobs" clang-tidy --quiet -p "$database" 2>&1 |
	sed '/^[0-9]* warnings\? .*generated/d'
