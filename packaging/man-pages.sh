#!/bin/sh
# Usage: man-pages.sh BIN_FOLDER MAN_FOLDER
# Makes a man page from each --help, so that the two always agree.
set -eu

bin=$1
man=$2
version=$("$bin/eptrace" --version)

# Usage: page NAME SUMMARY COMMAND...
page() {
	name=$1
	summary=$2
	shift 2
	help=$("$@" --help)
	{
		printf '.TH "%s" 1 "" "%s" "User Commands"\n' "$(echo "$name" | tr '[:lower:]' '[:upper:]')" "$version"
		printf '.SH NAME\n%s \\- %s\n.SH SYNOPSIS\n.nf\n' "$name" "$summary"
		printf '%s\n' "$help" | sed -e 's/\\/\\e/g; s/-/\\-/g; s/^Usage: //; s/^ *or: //' \
			-e "s/^[.']/\\\\\\&&/" | awk '
			/^[A-Z][A-Za-z ]*:$/ && NF <= 3 { sub(/:$/, ""); print ".SH " toupper($0); past_usage = 1; next }
			NR > 1 && !past_usage && /^([A-Z]|$)/ { print ".SH DESCRIPTION"; past_usage = 1 }
			{ print }' | sed '/^\.SH/a .nf'
		printf '.fi\n.SH SEE ALSO\n.BR eptrace (1),\nand the manual in share/doc/eptrace.\n'
	} >"$man/$name.1"
}

mkdir -p "$man"
page eptrace "flight recorder for expert-parallel GPU kernels" "$bin/eptrace"
page eptrace-repro "make expert-parallel faults on demand" "$bin/eptrace-repro"
"$bin/eptrace" --help | sed -n 's/^  \([a-z]\)/\1/p' | while read -r command summary; do
	page "eptrace-$command" "$summary" "$bin/eptrace" "$command"
done
