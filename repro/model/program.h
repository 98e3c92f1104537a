/* A job's launches, written out in the order in which a rank runs them. */
#ifndef REPRO_MODEL_PROGRAM_H
#define REPRO_MODEL_PROGRAM_H

#include "repro/model/payload.h"

#define PROGRAM_MAX_TASKS 2000000U

/* A launch or a barrier. Tasks refer to each other by index. */
struct task {
	struct launch launch;
	struct payload payload;
	uint64_t calls_made; /* this one included */
	bool opens_only;     /* high throughput: the first of a launch's two barriers */
	bool closes_only;
	bool sends;
	bool cleans;
	bool receives;
	bool clean_before_signal;
	bool payload_before_signal;
	bool poll_before_read;
	unsigned stops_with; /* the fault that ends the rank as it begins this task, as a mask */
	uint32_t tokens;     /* announced to each peer */
	uint32_t send_task;  /* the two halves of its call, which may be this task itself */
	uint32_t receive_task;
	uint32_t next_send;   /* the first later task that sends, or the program's count */
	uint32_t oldest_open; /* the first send_task of this task and all later ones */
};

struct program {
	struct job job;
	struct task *tasks;
	uint32_t count;
	/* Each slot has one writer, and both halves of a call use the same slots. */
	bool paired_slots;
	/* If nonzero: from task loop_start on, tasks repeat with this period, for ever. */
	uint32_t period;
	uint32_t loop_start;
};

/*
 * A `skipped_call` other than 0 becomes tasks that do nothing, so that indices agree between ranks.
 * Returns 0, -ENOMEM, or -E2BIG past PROGRAM_MAX_TASKS.
 */
int program__build(struct program *program, const struct job *job,
		   const struct payload_shape *shape, uint64_t skipped_call);

/*
 * Repeats the job's calls until the protocol's state recurs, and a little further. If it does not
 * recur soon, the program is merely long and its period is 0.
 */
int program__build_loop(struct program *program, const struct job *job,
			const struct payload_shape *shape);

void program__release(struct program *program);

#endif
