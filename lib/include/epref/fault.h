/* Faults on demand, and the means to force a schedule. None of this leaves a mark in a dump. */
#ifndef EPREF_FAULT_H
#define EPREF_FAULT_H

#include <stdint.h>

/*
 * What goes wrong on `rank` in `call`. Its neighbour is rank + 1, modulo the number of ranks. The
 * library adds the gates that make each fault show, so they need none from the caller.
 */
enum epref_fault_kind {
	EPREF_NO_FAULT,
	/* Leaves the signals of call - 1 in place, and takes them for those of call + 1. */
	EPREF_SKIP_CLEAN,
	/* Cleans only once its peers have signalled call + 1. */
	EPREF_LATE_CLEAN,
	/* Stores to an unmapped address while sending: CUDA error 700, or SIGSEGV on `cpu`. */
	EPREF_BAD_ADDRESS,
	/* Its signal to the neighbour is lost: on the link, or before the proxy has taken it. */
	EPREF_DROP_SIGNAL,
	/* The same, but after the proxy has handed it to the network. */
	EPREF_DROP_AFTER_PROXY,
	/* Reads the payload before it polls, while its peers have not yet written it. */
	EPREF_NO_SYNC,
	/*
	 * On all ranks and in all calls, each handle sizes the payload banks by its own top-k.
	 * `rank` reads the payload of `call` only once its peers have sent call + 1. Data is lost
	 * where `call` is odd and a dispatch, and the next call's handle has a smaller top-k.
	 */
	EPREF_HANDLE_STRIDE,
	/* Takes routing for up to twice max_tokens, which the caller supplies; the excess is lost.
	 */
	EPREF_OVERFLOW,
	/* Masks its neighbour, which is healthy. Needs config.masking. */
	EPREF_MASK,
	/* Another kernel holds up the call's launch for hold_ms. On `cuda` only. */
	EPREF_HOG,
};

/* The points of a call, in order. A send-only launch ends at AFTER_SIGNAL. */
enum epref_site {
	EPREF_BEFORE_CLEAN,
	EPREF_BEFORE_PAYLOAD,
	EPREF_BEFORE_SIGNAL,
	EPREF_AFTER_SIGNAL,
	EPREF_BEFORE_POLL,
	EPREF_BEFORE_READ,
	EPREF_AFTER_READ,
	EPREF_SITE_COUNT,
};

#define EPREF_MAX_GATES 16U
/* As a gate's `at.rank`: all but `until.rank`. As its `until.rank`: all but the rank held. */
#define EPREF_OTHER_RANKS UINT32_MAX

struct epref_point {
	uint32_t rank;
	uint32_t call; /* counts the group's calls from 1, on the device */
	uint32_t site; /* enum epref_site */
};

/*
 * Holds a rank at a point until another has arrived at `until` or gone past it, and then for
 * delay_us more. With until.call 0 it is a plain delay. A gate opens by itself after hold_ms, which
 * is also what it comes to when the awaited rank is on another host.
 */
struct epref_gate {
	struct epref_point at;
	struct epref_point until;
	uint32_t delay_us;
};

/* The same on all ranks of a group. */
struct epref_faults {
	uint32_t kind; /* enum epref_fault_kind */
	uint32_t rank;
	uint32_t call;
	uint32_t hold_ms;     /* 0: ten seconds */
	uint64_t jitter_seed; /* nonzero: delays at the sites, drawn from seed, rank, call and site
			       */
	uint32_t jitter_us;   /* the longest of them; 0: 5000, which outlasts a time slice */
	uint32_t gate_count;
	struct epref_gate gates[EPREF_MAX_GATES];
};

#endif
