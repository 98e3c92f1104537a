/*
 * What a signalling protocol decides. A protocol is one header that defines protocol__NAME() for
 * each function of struct protocol; the CUDA kernels, the CPU back end and the model all compile
 * it.
 *
 * A group has two banks of signal slots and two of payload on every rank, all zero at first. A call
 * sends (cleans a bank of its own slots, writes payload to every peer, signals every peer) and
 * receives (polls one slot a peer, reads the payload).
 */
#ifndef LIB_PROTOCOL_PROTOCOL_H
#define LIB_PROTOCOL_PROTOCOL_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __CUDACC__
#define PROTOCOL_FUNCTION static __host__ __device__ __forceinline__
#else
#define PROTOCOL_FUNCTION static inline
#endif

#define PROTOCOL_BANKS 2U
#define PROTOCOL_NO_BANK UINT32_MAX

enum protocol_op { PROTOCOL_DISPATCH, PROTOCOL_COMBINE };
enum protocol_phase { PROTOCOL_SEND = 1, PROTOCOL_RECV = 2, PROTOCOL_BOTH_PHASES = 3 };

/* State whose meaning is the protocol's own. Zero at first. */
struct protocol_words {
	uint32_t word[4];
};

/* One launch. A replayed graph repeats it exactly as it was captured. */
struct protocol_call {
	uint32_t op;
	uint32_t phases;
	uint32_t ranks;
	bool accumulating; /* signals are added to their slot, as over a network, not stored */
	/* Set by protocol__enqueue(). A receive-only launch starts with those of its send. */
	struct protocol_words args;
};

struct protocol_plan {
	uint32_t first_slot; /* rank r signals slot first_slot + r; bank b starts at b * ranks */
	uint32_t clean_bank; /* zeroed while sending, or PROTOCOL_NO_BANK */
	uint32_t payload_bank;
	uint32_t tag;
	bool reset_after_poll; /* the reader zeroes each slot that it has accepted */
	bool trap;	       /* the call breaks the protocol's rules */
};

struct protocol_rules {
	bool plan_on_host; /* protocol__plan() ignores the device's state */
	bool clean_before_signal;
	bool payload_before_signal;
	bool poll_before_read;
	bool payload_stride_per_group; /* else each handle sizes the banks by its own shape */
	bool shared_send_counters;     /* a dispatch spins for ever while another is pending */
	uint32_t max_count;
	/* The encoding of a stored signal, for the trace: see struct eptrace_region. */
	uint32_t count_mask;
	uint32_t tag_mask;
	bool count_negated;
};

/* A compiled protocol, for host code that chooses one at run time. */
struct protocol {
	const char *name;
	struct protocol_rules (*rules)(void);
	/* On the host, when a call is made or captured; not when it is replayed. */
	void (*enqueue)(struct protocol_words *group, struct protocol_words *handle,
			struct protocol_call *call);
	/* On the device, as a launch begins. */
	struct protocol_plan (*plan)(const struct protocol_words *device,
				     const struct protocol_call *call);
	/* On the device, once a launch, when every block has its plan. */
	void (*advance)(struct protocol_words *device, const struct protocol_call *call);
	/* The word that announces `count` tokens; a combine announces 0. */
	uint32_t (*encode)(const struct protocol_call *call, const struct protocol_plan *plan,
			   uint32_t count);
	bool (*accepts)(const struct protocol_call *call, const struct protocol_plan *plan,
			uint32_t word);
	int32_t (*count)(const struct protocol_call *call, uint32_t word);
};

#endif
