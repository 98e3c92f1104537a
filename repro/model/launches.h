/*
 * Runs a protocol's host and device rules over a job's calls, as one rank does. No rule reads what
 * peers write, so what a launch will do is known before any schedule is chosen.
 */
#ifndef REPRO_MODEL_LAUNCHES_H
#define REPRO_MODEL_LAUNCHES_H

#include "repro/model/job.h"

struct launch {
	struct calls_step step;
	uint32_t step_index;
	bool begins_replay; /* as in struct calls_cursor */
	bool captures;
	uint64_t number; /* of its call */
	struct protocol_call call;
	struct protocol_plan plan;
};

struct launches {
	const struct job *job;
	struct calls_cursor cursor;
	struct protocol_words group;
	struct protocol_words device;
	struct protocol_words *handles;
	struct protocol_words *sent_args; /* by handle */
	struct protocol_call *captured;	  /* by step */
	uint64_t skipped_call;		  /* the rank leaves this one out; 0: none */
};

int launches__init(struct launches *launches, const struct job *job);
void launches__release(struct launches *launches);

/* Returns false at the end. A barrier or a skipped call has no `call` or `plan`. */
bool launches__next(struct launches *launches, struct launch *launch);

#endif
