/*
 * Every valid sequence up to a length, shortest first. Valid: a combine follows a dispatch on its
 * handle. Handles are alike, so they are first used in the order A, B, C, D.
 */
#ifndef REPRO_MODEL_VERIFY_ALL_CALLS_H
#define REPRO_MODEL_VERIFY_ALL_CALLS_H

#include "repro/model/calls.h"

#define ALL_CALLS_MAX_LENGTH 10U

/* Set the first four fields, and zero the rest. */
struct all_calls {
	uint32_t max_length;
	uint32_t handles;
	bool split; /* each call may also be made as a send and its completion */
	bool graph; /* each sequence is a graph that is replayed twice */

	uint32_t length;
	uint8_t choices[ALL_CALLS_MAX_LENGTH];
};

/* Returns false after the last sequence. */
bool all_calls__next(struct all_calls *all);

/* The current sequence, to be released. Returns 0 or -ENOMEM. */
int all_calls__current(const struct all_calls *all, struct calls *calls);

#endif
