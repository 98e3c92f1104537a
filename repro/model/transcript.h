/* Turns the launches that a real rank recorded, oldest first, into a sequence for the model. */
#ifndef REPRO_MODEL_TRANSCRIPT_H
#define REPRO_MODEL_TRANSCRIPT_H

#include "repro/model/calls.h"

struct recorded_launch {
	uint64_t call;
	struct calls_step step; /* op, phases, handle and topk; a completion needs no op or topk */
	uint32_t capture;	/* the graph that it was replayed from, or 0 */
	bool begins_replay;
	bool after_barrier;
};

struct transcript;

/* Handles and captures are numbered densely, and lie below `names`. */
struct transcript *transcript__new(uint32_t names);

/* Returns 0 or -ENOMEM. After a gap in the calls' numbers, the transcript starts again. */
int transcript__add(struct transcript *transcript, struct recorded_launch launch);

/*
 * Completes what is pending, hands over the calls, which may be none, and frees the transcript.
 * Returns the number of the first call, or -ENOMEM.
 */
int64_t transcript__finish(struct transcript *transcript, struct calls *calls);

#endif
