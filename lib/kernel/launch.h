/* What the host and the kernels share: a launch's arguments, and the memory that they point to. */
#ifndef LIB_KERNEL_LAUNCH_H
#define LIB_KERNEL_LAUNCH_H

#include "../protocol/protocol.h"

#include <epref/epref.h>
#include <eptrace/probe.h>

#define NS_PER_US 1000ULL
#define NS_PER_MS 1000000ULL

#define BLOCK_THREADS 512U
#define TEAM_THREADS 128U
#define MAX_MEETINGS 16U
#define PROXY_QUEUE_DEPTH 16U

/* How a rank learns that its payload has arrived. */
enum signalling {
	BY_PROTOCOL, /* low latency: one signal a peer, by the rules of a protocol file */
	BY_BARRIERS, /* high throughput: one barrier before the payload and one after */
	BY_STREAM,   /* NCCL moves the payload between a send launch and a receive launch */
};

/*
 * A window is the memory of a rank that its peers write:
 *
 *   slots     two banks of N signal words
 *   counts    [N][N]: how many tokens each rank sends to each, where no signal carries that
 *   receive   two payload banks
 *   staging   two more, unless the transport is direct
 *
 * A payload bank holds N * T rows and then as many headers. Each peer has T of them in a run,
 * except in a high-throughput dispatch, where the runs follow each other without a gap.
 */
struct window_layout {
	size_t counts;
	size_t receive;
	size_t staging;
	size_t bank_stride;
};

struct choice {
	int32_t expert;
	float weight;
};

/* Followed by one struct choice for each top-k position. */
struct row_header {
	uint32_t token;
	uint32_t unused;
};

/* Where one of a token's choices went. */
struct route {
	int32_t row;	  /* destination * T + slot, or -1 */
	uint32_t repeats; /* an earlier choice went to the same rank, and so shares the row */
};

/* Where dispatch put one choice of a received row. */
struct placement {
	int32_t place; /* expert-major: the output row; else the column; -1 if not local */
	float weight;
};

/* What a dispatch leaves for its combines. */
struct handle_memory {
	struct route *routes;	      /* [2 * T, K] */
	struct placement *placements; /* [N * T, K] */
	uint32_t *counts;	      /* [N]: rows received from each rank */
	uint32_t *offsets;	      /* [N + 1]: their exclusive sums */
	int32_t *expert_counts;	      /* [L] */
};

/* Read by every thread as a launch begins, and advanced as it ends. */
struct group_progress {
	struct protocol_words protocol;
	uint32_t calls;
	uint32_t launches;
} __attribute__((aligned(16)));

#define CACHE_LINE_WORDS 32U
#define OWN_CACHE_LINE __attribute__((aligned(CACHE_LINE_WORDS * sizeof(uint32_t))))

/* One rank's own memory for a group. Words that blocks spin on have cache lines to themselves. */
struct group_state {
	uint32_t arrived[MAX_MEETINGS] OWN_CACHE_LINE;
	uint32_t unused_after_arrived[CACHE_LINE_WORDS - MAX_MEETINGS];
	uint32_t released;
	uint32_t unused_after_released[CACHE_LINE_WORDS - 1];
	char *windows[EPREF_MAX_RANKS]; /* direct transport only */
	uint32_t masked[EPREF_MAX_RANKS];
	uint32_t routed[EPREF_MAX_RANKS];     /* tokens for each rank; zero between calls */
	uint32_t run_starts[EPREF_MAX_RANKS]; /* high throughput: our first row in each pool */
	struct group_progress progress;
	struct eptrace_frame frame; /* of the running launch, for its workers */
};

struct schedule {
	struct epref_faults faults;
	/* How far each rank has come, in host memory; NULL for ranks on other hosts. */
	uint64_t *marks[EPREF_MAX_RANKS];
};

struct proxy_put {
	uint64_t from; /* offsets in the two windows */
	uint64_t to;
	uint64_t bytes;
};

/* The puts, and behind them a signal. */
struct proxy_request {
	struct proxy_put puts[2];
	uint32_t call;
	uint32_t slot;
	uint32_t value;
};

/* From the kernels to the proxy thread, in host memory; one for each peer. */
struct proxy_queue {
	uint32_t posted OWN_CACHE_LINE;
	uint32_t taken OWN_CACHE_LINE;
	uint32_t call_delivered; /* of the peer's latest signal to this rank, for gates */
	struct proxy_request requests[PROXY_QUEUE_DEPTH] OWN_CACHE_LINE;
};

struct launch_args {
	struct protocol_call call;
	uint32_t calls_back; /* calls made since the send that a receive-only launch completes */
	uint32_t rank;
	uint32_t local_experts;
	uint32_t max_tokens;
	uint32_t topk;
	uint32_t row_bytes;
	uint32_t header_bytes;
	enum signalling signalling;
	enum epref_layout layout;
	bool masking;
	bool init_padding;
	bool int64_ids_out;
	uint64_t timeout_ns;
	const struct protocol *protocol; /* for the CPU: a GPU has its protocol compiled in */
	struct group_state *state;
	char *window;
	struct window_layout offsets;
	struct proxy_queue *queues;	 /* NULL unless the transport is the proxy */
	const struct schedule *schedule; /* NULL unless there is a fault, a gate or jitter */
	struct handle_memory handle;
	struct epref_routing routing;
	struct epref_dispatch dispatch;
	struct epref_combine combine;
	struct eptrace_probe probe;
};

EPTRACE_INLINE size_t launch_args__bank_rows(const struct launch_args *args)
{
	return (size_t)args->call.ranks * args->max_tokens;
}

EPTRACE_INLINE size_t launch_args__slot_bytes(const struct launch_args *args)
{
	return (size_t)PROTOCOL_BANKS * args->call.ranks * sizeof(uint32_t);
}

/* Offsets within a bank. */
EPTRACE_INLINE size_t row_offset(const struct launch_args *args, size_t row)
{
	return row * args->row_bytes;
}

EPTRACE_INLINE size_t header_offset(const struct launch_args *args, size_t row)
{
	return row_offset(args, launch_args__bank_rows(args)) + row * args->header_bytes;
}

/* Where the counts of rank `source` lie in any window. */
EPTRACE_INLINE size_t counts_offset(const struct launch_args *args, uint32_t source)
{
	return args->offsets.counts + (size_t)source * args->call.ranks * sizeof(uint32_t);
}

EPTRACE_INLINE bool launch_args__has_headers(const struct launch_args *args)
{
	return args->call.op == PROTOCOL_DISPATCH || args->combine.weights;
}

/* How the trace names a slot: by its address, or with the proxy by a network id. */
EPTRACE_INLINE uint64_t slot_address(const struct launch_args *args, uint32_t owner,
				     const char *window, uint32_t slot)
{
	return args->queues ? (uint64_t)owner << 32 | slot
			    : (uintptr_t)window + slot * sizeof(uint32_t);
}

EPTRACE_INLINE uint64_t own_slot_address(const struct launch_args *args, uint32_t slot)
{
	return slot_address(args, args->rank, args->window, slot);
}

/* Runs one launch in the calling thread. Returns 0, -ETIMEDOUT or -EPROTO. */
int launch_args__run_on_cpu(const struct launch_args *args);

#endif
