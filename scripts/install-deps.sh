#!/bin/sh
# Installs the Debian or Ubuntu packages that building and testing need, and any named as arguments.
set -eu

packages="gcc libc6-dev make pkg-config libsqlite3-dev libpcre2-dev zlib1g-dev libzstd-dev
	libarchive-dev libelf-dev libdw-dev libopenmpi-dev openmpi-bin libcmocka-dev python3-pytest
	python3-pytest-xdist python3-venv sqlite3 zstd $*"

if ! command -v apt-get >/dev/null; then
	echo "This is not Debian or Ubuntu. Install your system's equivalents of: $packages" >&2
	exit 1
fi

set --
for package in $packages; do
	dpkg-query -W -f '${Status}\n' "$package" 2>/dev/null | grep -q 'ok installed' ||
		set -- "$@" "$package"
done
[ $# -gt 0 ] || exit 0

as_root() {
	if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

echo "Installing $*"
as_root apt-get update -qq
as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@"
