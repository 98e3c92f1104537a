/*
 * Notices when a rank's calls follow each other in a way that they have not before.
 *
 * A hazard lies in how a call relates to the one before it: its handle, shape, graph, signal bank
 * and buffers. A job soon repeats the same few relations, so it has to be checked only when a new
 * one turns up, and then before the ring has wrapped. The same goes for the stride of the job's
 * marks, which a skipped step changes, and for a wrong output.
 */
#ifndef TRACER_SUPERVISOR_CALL_PATTERNS_H
#define TRACER_SUPERVISOR_CALL_PATTERNS_H

#include "tracer/supervisor/ring_view.h"

enum { CALL_PATTERNS_MAX = 64, MARK_STRIDES_MAX = 16, REPLAY_LENGTHS_MAX = 8 };

/* Zero at first. */
struct call_patterns {
	uint64_t known[CALL_PATTERNS_MAX]; /* up to the first 0 */
	/* Apart, so that an irregular mark uses up only its own room: by number, and by calls. */
	uint64_t strides[EPTRACE_MAX_JOB_MARKS][2][MARK_STRIDES_MAX];
	uint64_t replay_lengths[REPLAY_LENGTHS_MAX];
	uint64_t wrong_output;

	uint64_t serial;		  /* of the last event that was read */
	struct eptrace_host_event sender; /* the last CALL that had a send phase */
	struct eptrace_launch launch;	  /* of that, or of the one before */
	uint64_t relation;     /* of that to the one before; 0: its launch has been read */
	uint64_t odd_handles;  /* a bit for each that has made an odd number of calls */
	uint64_t replay_calls; /* of the latest replay */
	bool is_pending;       /* the last launch only sent */
	bool is_overwritten;   /* the banks have been, since the last call */

	/* The first new pattern that no snapshot has yet. */
	uint64_t new_serial; /* 0: there is none */
	uint64_t new_call;
	uint64_t new_at;
};

/* Reads the events that have come since, and returns whether it is time for a snapshot. */
bool call_patterns__look(struct call_patterns *patterns, const struct ring_view *ring);

static inline void call_patterns__saved(struct call_patterns *patterns)
{
	patterns->new_serial = 0;
}

#endif
