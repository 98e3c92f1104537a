/* The open rings of this process, without those that a forked child has inherited. */
#ifndef TRACER_RING_LIVE_H
#define TRACER_RING_LIVE_H

#include <eptrace/eptrace.h>

#include <stdbool.h>
#include <stdint.h>

/* These reach the rings of one copy of this code: the shim's, or libeptrace's. */
void live_rings__mark(const char *name, int64_t number);
void live_rings__output_checked(bool right);

/* Lets the current context's kernels reach the header of a ring that was opened with no writer. */
bool live_ring__map_for_gpu(struct eptrace_ring *ring);

#endif
