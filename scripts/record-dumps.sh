#!/bin/sh
# Adds the dumps of PyTorch jobs on a real GPU to tests/recorded, as redacted bundles.
# Usage: scripts/record-dumps.sh [KEPT]
# Without KEPT it runs the jobs here. KEPT is what `make test-pytorch` or `make test-deepep`
# left in $EPTRACE_KEEP.
# No folder is ever replaced: old dumps are what shows that old dumps still open.
set -eu

root=$(dirname "$(readlink -f "$0")")/..
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
kept=${1:-$scratch/kept}

if [ $# -eq 0 ]; then
	EPTRACE_KEEP=$kept make -C "$root" test-pytorch test-deepep
fi

record() {
	folder=$root/tests/recorded/$1
	if [ -e "$folder" ]; then
		echo "record-dumps: $1 is there already, and stays"
		return
	fi
	[ -d "$kept/$2" ] || return 0
	"${EPTRACE_BUILD:-$root/build}/bin/eptrace" collect --local --redact \
		--out "$scratch/$1" "$kept/$2/dumps"
	install -D -m 644 "$scratch/$1" "$folder/dumps.tar.zst"
}

record torch-stuck-kernel plain-eager-spin
record torch-stuck-kernel-graph plain-graph-spin
record torch-stuck-kernel-exact exact-graph-spin
record torch-stuck-kernel-low-latency group-epoch1-low-latency-graph-spin
record torch-collective-order plain-eager-other-collective
record torch-collective-order-graph plain-graph-other-collective
record torch-collective-order-low-latency group-epoch1-low-latency-eager-other-collective
record torch-illegal-access plain-eager-illegal-access
record torch-illegal-access-graph plain-graph-illegal-access
record torch-illegal-access-prebuilt handle-parity0-low-latency-eager-illegal-access
record torch-late-rank plain-graph-sleep
record torch-late-rank-prebuilt handle-parity0-low-latency-graph-sleep
record torch-dead-rank plain-eager-kill
record torch-rank-desync plain-graph-skip-step
record torch-rank-desync-high-throughput group-epoch1-high-throughput-graph-skip-step
record torch-clean idle-pipeline-stage
record torch-clean-long-compile long-compile-on-one-rank
record torch-clean-persistent-kernel persistent-kernel

record deepep-ll-stall ll-stall
record deepep-intranode-stall normal-stall
record deepep-v2-stall elastic-stall
record deepep-v2-stall-unprobed elastic-stall-unprobed
record deepep-config-mismatch ll-other-maximum
record deepep-clean ll-overlapped
record deepep-clean-intranode normal-backward
record deepep-clean-v2 elastic-replayed
record deepep-replicas-stall ll-replicas-stall
record deepep-intranode-kill normal-kill
record deepep-v2-skipped-combine elastic-skip-combine
record deepep-fewer-replays ll-fewer-replays
record deepep-shorter-graph ll-shorter-graph
record deepep-odd-graph ll-odd-graph
record deepep-two-sends ll-two-sends
record deepep-two-streams ll-two-streams
record deepep-other-channels normal-other-blocks
record deepep-dirtied ll-dirty-banks
