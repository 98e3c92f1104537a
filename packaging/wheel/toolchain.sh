#!/bin/bash
# Usage: toolchain.sh ARCH FOLDER
# Fetches a compiler for glibc 2.28 into FOLDER/compiler, and the analyzer's libraries into
# FOLDER/libraries. Their licences go to FOLDER/licenses.
set -euo pipefail

arch=$1
folder=$(realpath -m "$2")
here=$(realpath "$(dirname "$0")")
host=$arch-conda-linux-gnu
tools=$folder/compiler/bin/$host

# SQLite's other builds need ICU, which is ten times its size.
case $arch in
x86_64) platform=linux-64 sqlite=3.51.2=h0c1763c_0 ;;
aarch64) platform=linux-aarch64 sqlite=3.51.2=h022381a_0 ;;
*) echo "There is no wheel for $arch, only for x86_64 and aarch64" >&2 && exit 1 ;;
esac
for tool in micromamba apt-get dpkg-source; do
	command -v $tool >/dev/null || { echo "Building the wheel needs $tool" >&2 && exit 1; }
done

create() {
	CONDA_OVERRIDE_GLIBC=2.28 micromamba create --quiet --yes \
		--override-channels --channel conda-forge "$@"
}

# conda-forge's libarchive would bring OpenSSL, libxml2 and the GPL's lzo, and it has no elfutils for
# Arm. The system's source packages have their security fixes, and are fetched without a change to
# apt's own settings.
fetch_sources() (
	mkdir -p "$folder"/apt/{lists/partial,sources}
	cd "$folder/apt"
	for file in /etc/apt/sources.list /etc/apt/sources.list.d/*.{list,sources}; do
		[ ! -f "$file" ] ||
			sed 's/^deb /deb-src /; s/^Types:.*/Types: deb-src/' "$file" >"sources/${file##*/}"
	done
	apt=(apt-get -qq -oDir::Etc::SourceList=/dev/null "-oDir::Etc::SourceParts=$PWD/sources"
		"-oDir::State::Lists=$PWD/lists" "-oDir::Cache=$PWD" -oAPT::Sandbox::User=root)
	# Other vendors' repositories often have no sources.
	"${apt[@]}" update || true
	"${apt[@]}" source --download-only libarchive elfutils
	for package in libarchive elfutils; do
		dpkg-source -q --no-check --extract "$package"_*.dsc "$folder/$package"
	done
)

configure() {
	./configure --quiet --host="$host" --prefix="$folder/libraries" "$@" \
		--disable-{maintainer-mode,dependency-tracking} \
		CC="$tools-gcc" AR="$tools-ar" RANLIB="$tools-ranlib" \
		CFLAGS='-O2 -w -fPIC -fstack-protector-strong' \
		CPPFLAGS="-I$folder/libraries/include" LDFLAGS="-L$folder/libraries/lib"
}

build() {
	MAKEFLAGS='' make --silent -j"$(nproc)" "$@" >/dev/null
}

build_libarchive() (
	cd "$folder/libarchive"
	configure --with-pic --disable-{shared,acl,xattr,bsdtar,bsdcat,bsdcpio} \
		--without-{openssl,nettle,xml2,expat,lzo2,libb2}
	build install-libLTLIBRARIES install-includeHEADERS
)

# libelf and libdw become one library with zlib inside. That stays shared, so that a user can
# replace it as the LGPL wants.
build_elfutils() (
	cd "$folder/elfutils"
	configure --disable-{debuginfod,libdebuginfod,nls,symbol-versioning} --without-{bzlib,lzma,zstd}
	for library in eu elf cpu ebl dwelf dwfl; do
		build -C "lib${library#eu}" "lib$library.a"
	done
	build -C backends libebl_backends.a
	build -C libdw libdw.a
	install -D -m 644 -t "$folder/libraries/include" libelf/{libelf,gelf}.h
	install -D -m 644 -t "$folder/libraries/include/elfutils" libdw/libdw.h
	# zlib has a function of that name too.
	for library in dw elf; do
		"$tools-objcopy" --redefine-sym crc32=elfutils_crc32 "lib$library/lib$library.a" "$library.a"
	done
	"$tools-gcc" -shared -s -o "$folder/libraries/lib/libelfutils.so" \
		-Wl,-soname,libelfutils.so,-z,defs,--as-needed,--exclude-libs,libz.a \
		-Wl,--whole-archive dw.a elf.a -Wl,--no-whole-archive "$folder/libraries/lib/libz.a" \
		-pthread -ldl
)

gather_licenses() {
	local to=$folder/licenses package unpacked
	install -D -m 644 "$here/bundled.md" "$to/README.md"
	for package in bzip2 liblzma libzlib lz4-c zstd; do
		unpacked=$(sed -n 's/.*"extracted_package_dir": "\(.*\)".*/\1/p' \
			"$folder/libraries/conda-meta/$package"-[0-9]*.json)
		cp -r "$unpacked/info/licenses" "$to/$package"
	done
	install -D -m 644 -t "$to/elfutils" "$folder"/elfutils/{COPYING,COPYING-LGPLV3,debian/copyright}
	install -D -m 644 -t "$to/pcre2" "$folder"/libraries/share/doc/pcre2/LICENCE*
	install -D -m 644 -t "$to/libarchive" "$folder"/libarchive/{COPYING,debian/copyright}
	install -D -m 644 -t "$to/gcc" "$folder"/compiler/share/licenses/gcc/* \
		/usr/share/common-licenses/GPL-3
}

rm -rf "$folder"
create --prefix "$folder/compiler" "gcc_impl_$platform=15.2" "sysroot_$platform=2.28"
# This compiler would write its own folder into each program's search path.
sed -i 's/%{!static:-rpath [^}]*}//' "$folder/compiler/lib/gcc/$host"/*/specs
create --prefix "$folder/libraries" --platform "$platform" "libsqlite=$sqlite" pcre2 zstd zlib \
	liblzma-devel lz4-c bzip2
fetch_sources
build_libarchive
build_elfutils
gather_licenses
rm -rf "$folder"/{apt,libarchive,elfutils}
