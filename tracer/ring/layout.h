/* Where the sections of a ring lie. */
#ifndef TRACER_RING_LAYOUT_H
#define TRACER_RING_LAYOUT_H

#include <eptrace/eptrace.h>

#define LAYOUT_MIN_FRAME_BYTES (16ULL << 10)
#define LAYOUT_MAX_FRAME_BYTES (256ULL << 20)
#define LAYOUT_MAX_LANES (1U << 17)

static inline uint64_t layout__round_up(uint64_t bytes, uint64_t unit)
{
	return (bytes + unit - 1) / unit * unit;
}

/* Fills in a header but for its ids and time. 0 or -EINVAL. */
int layout__plan(struct eptrace_header *header, const struct eptrace_ring_opts *opts,
		 uint32_t frame_count, uint32_t host_events);

/* The same, with about `frame_bytes` of frames and host events that reach further back. */
int layout__plan_for_size(struct eptrace_header *header, const struct eptrace_ring_opts *opts,
			  uint64_t frame_bytes);

/* Whether a header that another process wrote describes a ring of `file_bytes`. */
bool layout__is_sound(const struct eptrace_header *header, uint64_t file_bytes);

#endif
