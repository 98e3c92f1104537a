#!/bin/sh
# install-wheels.sh FOLDER PIP_ARGUMENT...: installs wheels into FOLDER, as into site-packages.
set -eu

folder=$1
shift
tools=$(dirname "$folder")/pip

rm -rf "$folder.partial"
[ -x "$tools/bin/pip" ] || python3 -m venv "$tools"
if ! "$tools/bin/pip" install --quiet --disable-pip-version-check --target "$folder.partial" "$@"; then
	echo "Cannot install $*. 'make help' says how to test a copy of your own." >&2
	exit 1
fi
mv "$folder.partial" "$folder"
