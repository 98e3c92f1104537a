#!/bin/bash
# Usage: cross-aarch64.sh BUILD_FOLDER
# Cross-builds for aarch64. The Arm libraries are unpacked into the build folder, not installed.
set -euo pipefail

mkdir -p "$1/apt/partial"
build=$(realpath "$1")
sysroot=$build/sysroot
libraries=$sysroot/usr/lib/aarch64-linux-gnu

# One that an earlier version of this script made may lack a library.
if [ ! "$sysroot" -nt "$0" ]; then
	rm -rf "$sysroot" "$sysroot.new" "$build"/apt/*.deb
	arm=(-qq -oAPT::Architecture=arm64 -oAPT::Architectures=arm64 -oDir::State::status=/dev/null
		"-oDir::State::Lists=$build/apt" "-oDir::Cache=$build/apt" -oAPT::Sandbox::User=root)
	apt-get "${arm[@]}" update
	mpi_runtime=$(apt-cache "${arm[@]}" depends libopenmpi-dev | grep -om1 'libopenmpi[0-9][^ ]*')
	# The run-time libraries with all that they load, but for those of the cross compiler.
	mapfile -t runtime < <(apt-cache "${arm[@]}" depends libarchive-dev libdw-dev |
		grep -o 'Depends: lib\(archive\|dw\)[0-9][^ ]*' | cut -d' ' -f2 |
		xargs apt-cache "${arm[@]}" depends --recurse --important libstdc++6 |
		grep '^lib' | grep -v '^libc6\|^libgcc')
	(cd "$build/apt" && apt-get "${arm[@]}" download libsqlite3-{0,dev} libpcre2-{8-0,dev} \
		zlib1g{,-dev} libzstd{1,-dev} libopenmpi-dev "$mpi_runtime" \
		lib{archive,elf,dw}-dev "${runtime[@]}")
	mkdir -p "$sysroot.new/usr/lib"
	ln -sfn usr/lib "$sysroot.new/lib"
	for package in "$build"/apt/*.deb; do
		dpkg-deb --fsys-tarfile "$package" | tar -x --keep-directory-symlink -C "$sysroot.new"
	done
	mv "$sysroot.new" "$sysroot"
	ln -sf libz.so.1 "$libraries/libz.so"
	touch "$sysroot"
fi

make -j"$(nproc)" BUILD="$1" CC=aarch64-linux-gnu-gcc AR=aarch64-linux-gnu-ar \
	CPPFLAGS="-isystem $sysroot/usr/include" LDFLAGS="-L$libraries -Wl,--allow-shlib-undefined" \
	MPI_CFLAGS="-isystem $libraries/openmpi/include" MPI_LIBS="-L$libraries/openmpi/lib -lmpi"
