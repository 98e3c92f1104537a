/*
 * One rank of a test: a group, two handles with their tensors, and the right answers. Tokens and
 * routing follow from a seed, so that any rank can work out what its peers sent. The back end is
 * cuda if $EPREF_TEST_BACKEND says so, and cpu otherwise.
 */
#ifndef TESTS_UNIT_LIB_RIG_H
#define TESTS_UNIT_LIB_RIG_H

#include "thread_network.h"

#include <stdio.h>

#define RIG_HANDLES 2U
/* Fills every output before a dispatch. */
#define UNTOUCHED_BYTE 0x5a

/* cmocka's assertions do not work outside the main thread. */
#define REQUIRE(condition)                                                                       \
	do {                                                                                     \
		if (!(condition)) {                                                              \
			(void)fprintf(stderr, "%s:%d: %s is false (last error: %s)\n", __FILE__, \
				      __LINE__, #condition, epref_last_error());                 \
			return 1;                                                                \
		}                                                                                \
	} while (0)

struct batch {
	struct epref_handle *handle;
	uint32_t topk;
	uint32_t seed;
	struct epref_routing routing;
	struct epref_dispatch dispatch;
	struct epref_combine combine;
};

struct rig {
	const struct trial *trial;
	const struct epref_network *network;
	struct epref_config config;
	struct epref_stream *stream;
	struct epref_group *group;
	struct batch batches[RIG_HANDLES];
};

struct trial {
	uint32_t ranks;
	struct epref_config config; /* sizes that are left 0 get small defaults */
	uint32_t second_topk;	    /* 0: max_topk, as the first handle has */
	bool int32_routing;
	/* Gives a rank's tokens for a seed. NULL: 0, max_tokens and others in turn. */
	uint32_t (*tokens)(const struct rig *rig, uint32_t rank, uint32_t seed);
	void (*adjust)(struct epref_config *config, uint32_t rank);
	int (*body)(struct rig *rig);
};

enum epref_backend test_backend(void);

/* Returns the number of ranks on which the trial failed. */
uint32_t trial__run(const struct trial *trial);

uint32_t rig__tokens(const struct rig *rig, uint32_t rank, uint32_t seed);
uint32_t full_batches(const struct rig *rig, uint32_t rank, uint32_t seed);

/* Writes the inputs for a seed, and fills the outputs with UNTOUCHED_BYTE. Returns 0 or 1. */
int rig__load(struct rig *rig, struct batch *batch, uint32_t seed);

/* A copy of a tensor that the caller frees, or NULL. */
void *rig__fetch(const struct rig *rig, const void *tensor, size_t bytes);

/* answers.c: the inputs. Sums of these values and weights are exact in bf16. */
uint16_t token_value(uint32_t seed, uint32_t rank, uint32_t token, uint32_t column);
int32_t chosen_expert(const struct rig *rig, uint32_t seed, uint32_t rank, uint32_t token,
		      uint32_t k);
float chosen_weight(uint32_t seed, uint32_t rank, uint32_t token, uint32_t k);

/* answers.c: each returns the number of wrong values, in all outputs. */
size_t rig__dispatch_errors(const struct rig *rig, const struct batch *batch);
/* Expects the dispatched rows to have come back unchanged, but from the ranks in `masked`. */
size_t rig__combine_errors(const struct rig *rig, const struct batch *batch, const bool *masked);

/* Loads, dispatches, combines and checks. Returns 0 or 1. */
int rig__round_trip(struct rig *rig, struct batch *batch, uint32_t seed);

#endif
