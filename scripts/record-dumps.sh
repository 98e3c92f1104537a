#!/bin/sh
# Records tests/recorded/wedge and tests/recorded/illegal-access again, on this machine's GPU.
# Usage: scripts/record-dumps.sh [DIR]     Run `make` first; DIR defaults to tests/recorded.
set -eu

root=$(dirname "$(readlink -f "$0")")/..
recorded=${1:-$root/tests/recorded}
repro=${EPTRACE_BUILD:-$root/build}/bin/eptrace-repro
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# The dumps are published, so the ranks get a host name and an environment that say nothing.
record() {
	name=$1
	shift
	status=0
	env -i PATH="$PATH" HOME="$scratch" LD_LIBRARY_PATH="${LD_LIBRARY_PATH:-}" \
		unshare --map-root-user --uts sh -c 'hostname localhost && exec "$@"' sh \
		"$repro" --backend cuda --ranks 4 --timeout-ms 1000 --ring-size 16K \
		--out "$scratch/$name" "$@" ||
		status=$?
	if [ "$status" -ne 1 ] || ! ls "$scratch/$name"/*.eptrace; then
		echo "record-dumps: $name made no fault" >&2
		exit 1
	fi
	mkdir -p "$recorded/$name"
	rm -f "$recorded/$name"/*.eptrace
	install -m 644 "$scratch/$name"/*.eptrace "$recorded/$name"
}

record wedge wedge
record illegal-access --inject bad-address@2:3 --ring device
