/*
 * How a kernel that `eptrace nvcc` has probed finds its ring.
 *
 * A probed module has a global array of EPTRACE_BINDING_CAPACITY bindings under the name
 * EPTRACE_BINDINGS_SYMBOL, zero at first. Groups and thread ranks share a module, so each launch
 * looks for the binding whose key equals one of its own arguments: the `key` of its site file. The
 * search starts at the front and ends at the first unused entry. A launch that finds none records
 * nothing and is not counted, so the host has to count it on the device, or else bind no module.
 */
#ifndef TRACER_PTX_BINDING_H
#define TRACER_PTX_BINDING_H

#include <eptrace/probe.h>

#define EPTRACE_BINDINGS eptrace_bindings_v2
#define EPTRACE_BINDINGS_SYMBOL "eptrace_bindings_v2"
#define EPTRACE_BINDING_CAPACITY 64

/* A module has this too if one of its kernels records only its start. The host must see it end. */
#define EPTRACE_START_ONLY_SYMBOL "eptrace_start_only"

/* And this for each kernel that it should have probed and could not, with the hash of its name. */
#define EPTRACE_LEFT_OUT_SYMBOL "eptrace_left_out_%016" PRIx64

#define EPTRACE_KEY_UNUSED 0U
#define EPTRACE_KEY_RELEASED 1U /* free again, but the search goes on past it */

struct eptrace_binding {
	uint64_t key;
	struct eptrace_probe probe; /* from eptrace_ring__probe() */
	uint32_t recorded_lanes;    /* as in the group's regions: 1 is cheapest, 0 records all */
	uint32_t packed;      /* 1: the ring has eptrace_packed_lanes(); 0: it has all lanes */
	uint64_t jitter_seed; /* differs by rank; read only by kernels compiled with jitter */
};

/*
 * A packed frame has cells only for the lanes that a healthy call records. The others borrow one of
 * a few spare cells, at the frame's end, for as long as they wait.
 */
#define EPTRACE_SPARE_LANES 8U

EPTRACE_INLINE uint32_t eptrace_packed_lanes(uint32_t peers, uint32_t recorded_lanes)
{
	return peers * recorded_lanes + EPTRACE_SPARE_LANES;
}

#endif
