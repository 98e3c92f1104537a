/*
 * libepref: expert-parallel dispatch and combine of bf16 tokens, traced with libeptrace.
 *
 * N ranks, E experts, L = E / N of them on each rank (expert e lives on rank e / L), T =
 * max_tokens, K = top-k, H = hidden size. Tensors are dense, come from epref_stream__alloc(), and
 * start on a 16-byte boundary. Functions that return int return 0 or a negative errno;
 * epref_last_error() then says why.
 */
#ifndef EPREF_EPREF_H
#define EPREF_EPREF_H

#include <epref/fault.h>
#include <epref/stream.h>

#ifdef __cplusplus
extern "C" {
#endif

#define EPREF_MAX_RANKS 256U
#define EPREF_MAX_TOPK 32U
#define EPREF_MAX_MESSAGE_BYTES (256U << 10)

struct epref_group;
struct epref_handle;
struct eptrace_ring;
struct protocol;

enum epref_algorithm {
	EPREF_ALGORITHM_DEFAULT, /* $EPREF_ALGO, or else low latency */
	EPREF_LOW_LATENCY,
	EPREF_HIGH_THROUGHPUT,
};

/*
 * layout        algorithm  rows        one row per          valid rows
 * expert-major  ll         [L, N * T]  token, local expert  the first counts[e] of expert e
 * rank-major    ll         [N, T]      token, rank          the first counts[r] of source r
 * token-major   ll         [N * T]     token, rank          the first offsets[N], by source
 * flat          ht         [N * T]     token, rank          the first offsets[N], by source
 *
 * The order of the rows of one expert, or of one source, is not fixed.
 */
enum epref_layout {
	EPREF_LAYOUT_DEFAULT, /* $EPREF_LAYOUT, or else rank-major for ll and flat for ht */
	EPREF_EXPERT_MAJOR,
	EPREF_RANK_MAJOR,
	EPREF_TOKEN_MAJOR,
	EPREF_FLAT,
};

enum epref_transport { EPREF_DIRECT, EPREF_PROXY, EPREF_NCCL };

/* How the ranks of a group reach each other. They may be processes, or threads of one process. */
struct epref_network {
	uint32_t rank;
	uint32_t rank_count;
	void *context;
	/* Gathers `bytes` from each rank into `all`, by rank. Used by collective functions only. */
	int (*allgather)(void *context, const void *mine, void *all, size_t bytes);
	/*
	 * For the proxy transport, called from the group's own thread. Messages hold at most
	 * EPREF_MAX_MESSAGE_BYTES, and those from one rank arrive in order. Neither may wait for a
	 * peer. send() copies the message and returns 0, or -EAGAIN to be called again; receive()
	 * returns the size of a message from any peer, or 0 if there is none.
	 */
	int (*send)(void *context, uint32_t peer, const void *message, size_t bytes);
	int (*receive)(void *context, void *message, size_t capacity);
};

struct epref_config {
	size_t size; /* sizeof(struct epref_config) */
	enum epref_algorithm algorithm;
	enum epref_layout layout;
	enum epref_transport transport;
	uint32_t experts;    /* a multiple of the number of ranks */
	uint32_t hidden;     /* a multiple of 8 */
	uint32_t max_tokens; /* that one rank sends in one call */
	uint32_t max_topk;   /* of any handle */
	uint32_t timeout_ms; /* 0: wait without a limit */
	uint32_t max_blocks; /* 0: the GPU's multiprocessors, shared out among thread ranks */
	bool masking;	     /* mask a rank that times out and go on, instead of trapping */
	bool init_padding;   /* token-major: unused rows get the id E and the weight 0 */
	bool int32_ids;	     /* flat: narrow the received ids to int32 */
	bool untraced;	     /* open no ring, even under `eptrace run` */
	/* Low latency's signalling: parity, tagged or epoch. NULL: epoch. */
	const char *protocol;
	/* A protocol of the caller's own, in place of the above. On `cuda` it needs `kernels`. */
	const struct protocol *own_protocol;
	/* A fatbin of lib/kernel/kernels.cu, compiled for the protocol. NULL: the built-in one. */
	const void *kernels;
	const struct epref_faults *faults; /* NULL: none */
};

/* Which experts each of a rank's tokens goes to. The dispatch kernel reads it. */
struct epref_routing {
	uint32_t tokens;
	const void *ids;      /* [tokens, K]: distinct experts, or -1 for none */
	const float *weights; /* [tokens, K] */
	bool int32_ids;	      /* else int64 */
};

/*
 * R is epref_group__rows(). All but `tokens` and `rows` may be NULL. Received ids are local. Where
 * an expert is not local, rank-major has the id -1 and keeps the weight, and token-major has -1 and
 * 0; flat packs the local ones to the left in ascending order, then has -1 and 0.
 */
struct epref_dispatch {
	const uint16_t *tokens; /* in: [tokens, H] */
	uint16_t *rows;		/* [R, H] */
	int32_t *counts;	/* expert-major: [L]; else [N] */
	int64_t *offsets;	/* not expert-major: [N + 1], the exclusive sums of the counts */
	void *ids;		/* not expert-major: [R, K] int32; flat: int64 unless narrowed */
	float *weights;		/* not expert-major: [R, K] */
	int32_t *sources;	/* [R]: source rank * T + the token's index there */
	bool send_only;		/* the outputs are written by epref_handle__complete() */
};

/*
 * Sums, for each token, the rows that the handle's last dispatch made of it. Expert-major applies
 * the routing weights: each rank sums its experts' weighted rows in fp32 and rounds to bf16. In the
 * other layouts that step is the caller's. The token's rank then sums in fp32 and rounds again.
 */
struct epref_combine {
	const uint16_t *rows; /* in: [R, H], laid out as dispatch wrote them */
	uint16_t *tokens;     /* [tokens, H] */
	/* Both or neither, and not for expert-major: returns each weight to its top-k position. */
	const float *weights; /* in: [R, K], laid out as dispatch wrote them */
	float *token_weights; /* [tokens, K] */
	bool send_only;
};

/** The names that users know: "ll", "rank-major", "proxy". NULL for any other value. */
EPREF_API const char *epref_algorithm__name(enum epref_algorithm algorithm);
EPREF_API const char *epref_layout__name(enum epref_layout layout);
EPREF_API const char *epref_transport__name(enum epref_transport transport);

/**
 * Replaces the defaults of algorithm and layout, and returns -EINVAL for a configuration that makes
 * no sense, or a fault that cannot occur in it. Needs no GPU and no peers.
 */
EPREF_API int epref_config__resolve(struct epref_config *config, enum epref_backend backend,
				    uint32_t rank_count);

/**
 * Collective. All of the group's calls go to `stream`. The ranks' shapes are not compared, so that
 * a mismatch can be studied; it gives wrong data, and no access out of bounds.
 */
EPREF_API int epref_group__create(struct epref_stream *stream, const struct epref_network *network,
				  const struct epref_config *config, struct epref_group **group);

/** Destroy its handles first, and let all ranks finish their calls. Accepts NULL. */
EPREF_API void epref_group__destroy(struct epref_group *group);

/** The number of rows of a dispatch's output. */
EPREF_API size_t epref_group__rows(const struct epref_group *group);

/** For host events of the caller's own. NULL if the group is not traced. */
EPREF_API struct eptrace_ring *epref_group__ring(const struct epref_group *group);

/** Collective. Drains the stream, waits for all ranks, and records that they met. */
EPREF_API int epref_group__barrier(struct epref_group *group);

/** Drains the stream, and says for each of the N ranks whether this rank has masked it. */
EPREF_API int epref_group__masked(struct epref_group *group, bool *masked);

/**
 * Collective, with no call pending. Unmasks all ranks and zeroes their signals. With `epoch`, a
 * rank that missed calls is in step again afterwards.
 */
EPREF_API int epref_group__reset_masks(struct epref_group *group);

EPREF_API int epref_handle__create(struct epref_group *group, uint32_t topk,
				   struct epref_handle **handle);

/** Accepts NULL. */
EPREF_API void epref_handle__destroy(struct epref_handle *handle);

/** Sets the routing of the dispatches that follow. Enqueues nothing. */
EPREF_API int epref_handle__route(struct epref_handle *handle, const struct epref_routing *routing);

/** Each enqueues one call. More tokens than max_tokens give -E2BIG. Send-only needs low latency. */
EPREF_API int epref_handle__dispatch(struct epref_handle *handle,
				     const struct epref_dispatch *call);
EPREF_API int epref_handle__combine(struct epref_handle *handle, const struct epref_combine *call);

/** Enqueues the receiving half of the handle's last send-only call. */
EPREF_API int epref_handle__complete(struct epref_handle *handle);

#ifdef __cplusplus
}
#endif

#endif
