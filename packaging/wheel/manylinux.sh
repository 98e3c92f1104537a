#!/bin/bash
# Usage: manylinux.sh ARCH FOLDER TOOLS OUT_FOLDER
# Builds in FOLDER, with the toolchain in FOLDER/toolchain and the Python environment TOOLS.
set -euo pipefail

arch=$1
folder=$(realpath "$2")
tools=$(realpath "$3")
out=$4
compiler=$folder/toolchain/compiler/bin/$arch-conda-linux-gnu
libraries=$folder/toolchain/libraries
stage=$folder/build/wheel-stage
compressors='-lzstd -llzma -llz4 -l:libbz2.a -l:libz.a'

# auditwheel trusts every system to have zlib and libstdc++. Slim images do not, so they are linked
# in. MPI is left out, since a program must be built for the MPI that starts it.
make BUILD="$folder/build" CC="$compiler-gcc" AR="$compiler-ar" MPICC= CFLAGS=-O2 \
	CPPFLAGS="-isystem $libraries/include" LDFLAGS="-L$libraries/lib" \
	STATIC_ZLIB="$libraries/lib/libz.a" \
	ANALYZER_LIBS="-lsqlite3 -larchive -lpcre2-8 -lelfutils $compressors -lsupc++" \
	wheel-stage
cp -r "$folder/toolchain/licenses" "$stage/tree/share/doc/eptrace/"

rm -rf "$folder/unrepaired"
EPTRACE_WHEEL_STAGE=$stage EPTRACE_WHEEL_PLATFORM=manylinux_2_28_$arch \
	"$tools/bin/python" -m build --quiet --wheel --outdir "$folder/unrepaired"
PATH=$tools/bin:$PATH auditwheel repair --no-update-tags --wheel-dir "$out" \
	--ldpaths "$libraries/lib" "$folder"/unrepaired/*.whl
