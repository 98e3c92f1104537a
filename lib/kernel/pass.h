/* One thread's view of a launch, and how the control and the workers meet. */
#ifndef LIB_KERNEL_PASS_H
#define LIB_KERNEL_PASS_H

#include "threads.h"

enum channel_flag {
	SENT_UNRECORDED = 1,
	GOT_UNRECORDED = 2,
	POLL_OPEN = 4,
	POLL_WAITED = 8,
};

/* The control's dealings with one peer. */
struct channel {
	uint64_t sent_ns;
	uint64_t got_ns;
	char *window;
	uint32_t sent_word;
	uint32_t got_word;
	uint32_t waiting_word;
	uint32_t rows_out;
	uint32_t rows_in;
	uint32_t flags;
};

struct control_memory {
	struct eptrace_frame frame;
	uint32_t first_slot; /* of the signals now being sent and polled */
	uint32_t first_lane; /* where they go in the frame */
	struct channel channels[EPREF_MAX_RANKS];
};

/* What a team knows of the row in hand, by top-k position. */
struct team_memory {
	struct choice choices[EPREF_MAX_TOPK];
	int32_t ranks[EPREF_MAX_TOPK];
	int32_t rows[EPREF_MAX_TOPK];
	char *addresses[EPREF_MAX_TOPK]; /* NULL: nothing to copy or add */
	char *headers[EPREF_MAX_TOPK];
};

struct pass {
	const struct launch_args *args;
	struct control_memory *control;
	struct team_memory *team;
	enum protocol_op op;
	struct group_progress progress;
	struct protocol_plan plan;
	uint32_t call;
	uint32_t fault; /* the one that this rank commits in this call */
	uint32_t gatherings;
	uint32_t releases;
};

/* The control waits until every worker has come this far, and sees all that they wrote. */
KERNEL_FUNCTION void pass__gather(struct pass *pass)
{
	uint32_t *arrived = &pass->args->state->arrived[pass->gatherings++];

	if (is_worker()) {
		worker_sync();
		if (speaks_for_worker())
			arrive_in_launch(arrived);
	}
	if (is_control()) {
		if (control_lane() == 0) {
			while (acquire_in_launch(arrived) != worker_count())
				relax(0);
			*arrived = 0;
		}
		control_sync();
	}
}

/* The workers wait until the control has come this far, and see all that it has seen. */
KERNEL_FUNCTION void pass__release(struct pass *pass)
{
	uint32_t *released = &pass->args->state->released;
	uint32_t turn = pass->progress.launches * MAX_MEETINGS + ++pass->releases;

	if (is_control()) {
		control_sync();
		if (control_lane() == 0)
			release_in_launch(released, turn);
		control_sync();
	}
	if (is_worker()) {
		if (speaks_for_worker()) {
			while ((int32_t)(acquire_in_launch(released) - turn) < 0)
				relax(0);
		}
		worker_sync();
	}
}

KERNEL_FUNCTION bool is_masked(const struct launch_args *args, uint32_t peer)
{
	return args->masking && args->state->masked[peer];
}

#endif
