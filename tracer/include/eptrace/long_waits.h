/*
 * How a ring of format.h shows whom a kernel waits for, where its signals have no records: they
 * ride in the data, or in another library's barrier.
 *
 * With EPTRACE_FEATURE_LONG_WAITS, a thread that has polled for long keeps copying `period` into
 * the entry of its peer. The supervisor raises `period` a few times within the hang timeout, and at
 * least twice a second, until the process fails or ends. So no two clocks are compared, and nothing
 * has to be taken back when a wait is over.
 */
#ifndef EPTRACE_LONG_WAITS_H
#define EPTRACE_LONG_WAITS_H

#include <stdint.h>

/* The entry of a poll that names no peer, or one from this rank on. */
#define EPTRACE_UNNAMED_PEER 256U

struct eptrace_long_waits {
	uint32_t period;   /* counts from 1 */
	uint32_t sees_all; /* 1: every wait of the group's kernels has a probe */
	uint32_t seen_in[EPTRACE_UNNAMED_PEER + 1]; /* 0: never */
	uint32_t reserved;
};

static inline int eptrace_long_waits__awaits(const struct eptrace_long_waits *waits, uint32_t peer)
{
	return peer <= EPTRACE_UNNAMED_PEER && waits->seen_in[peer] &&
	       waits->period - waits->seen_in[peer] <= 1;
}

static inline int eptrace_long_waits__any(const struct eptrace_long_waits *waits)
{
	uint32_t peer = 0;

	while (peer <= EPTRACE_UNNAMED_PEER && !eptrace_long_waits__awaits(waits, peer))
		peer++;
	return peer <= EPTRACE_UNNAMED_PEER;
}

#endif
