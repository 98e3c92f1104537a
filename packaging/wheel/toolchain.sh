#!/bin/bash
# Usage: toolchain.sh ARCH FOLDER
# Fetches a compiler for glibc 2.28 into FOLDER/compiler, and the analyzer's libraries into
# FOLDER/libraries. Their licences go to FOLDER/licenses.
set -euo pipefail

arch=$1
folder=$(realpath -m "$2")
here=$(realpath "$(dirname "$0")")
host=$arch-conda-linux-gnu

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

# conda-forge's libarchive would bring OpenSSL, libxml2 and the GPL's lzo. The system's source
# package has its security fixes, and is fetched without a change to apt's own settings.
fetch_libarchive() (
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
	"${apt[@]}" source --download-only libarchive
	dpkg-source -q --no-check --extract libarchive_*.dsc "$folder/libarchive"
)

build_libarchive() (
	cd "$folder/libarchive"
	./configure --quiet --host="$host" --prefix="$folder/libraries" --with-pic \
		--disable-{shared,maintainer-mode,dependency-tracking,acl,xattr,bsdtar,bsdcat,bsdcpio} \
		--without-{openssl,nettle,xml2,expat,lzo2,libb2} \
		CC="$folder/compiler/bin/$host-gcc" AR="$folder/compiler/bin/$host-ar" \
		RANLIB="$folder/compiler/bin/$host-ranlib" CFLAGS='-O2 -w -fstack-protector-strong' \
		CPPFLAGS="-I$folder/libraries/include" LDFLAGS="-L$folder/libraries/lib"
	MAKEFLAGS='' make --silent -j"$(nproc)" install-libLTLIBRARIES install-includeHEADERS >/dev/null
)

# conda-forge's shared libelf and libdw would need the system's zlib. They are joined into one
# library that has it inside. That stays shared, so that a user can replace it as the LGPL wants.
build_elfutils() {
	local from=$folder/elfutils to=$folder/libraries library
	create --prefix "$from" --platform "$platform" --no-deps elfutils=0.194
	cp -r "$from"/include/* "$to/include"
	cp "$from"/conda-meta/elfutils-*.json "$to/conda-meta"
	# zlib has a function of that name too.
	for library in dw elf; do
		"$folder/compiler/bin/$host-objcopy" --redefine-sym crc32=elfutils_crc32 \
			"$from/lib/lib$library.a" "$from/$library.a"
	done
	"$folder/compiler/bin/$host-gcc" -shared -s -o "$to/lib/libelfutils.so" \
		-Wl,-soname,libelfutils.so,-z,defs,--as-needed,--exclude-libs,libz.a:libbz2.a \
		-Wl,--whole-archive "$from"/{dw,elf}.a -Wl,--no-whole-archive \
		-L"$to/lib" -lzstd -llzma -l:libbz2.a -l:libz.a -pthread -ldl
}

gather_licenses() {
	local to=$folder/licenses package unpacked
	install -D -m 644 "$here/bundled.md" "$to/README.md"
	for package in bzip2 elfutils liblzma libzlib lz4-c zstd; do
		unpacked=$(sed -n 's/.*"extracted_package_dir": "\(.*\)".*/\1/p' \
			"$folder/libraries/conda-meta/$package"-[0-9]*.json)
		cp -r "$unpacked/info/licenses" "$to/$package"
	done
	install -m 644 -t "$to/elfutils" /usr/share/common-licenses/GPL-3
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
fetch_libarchive
build_libarchive
build_elfutils
gather_licenses
rm -rf "$folder"/{apt,libarchive,elfutils}
