/*
 * What high throughput does before its payload. A rank has one pool, not two banks: the opening
 * barrier, on the first bank of slots, says that every rank has finished with its pool. The closing
 * one, on the second bank, is an ordinary signal and poll.
 */
#ifndef LIB_KERNEL_BARRIERS_H
#define LIB_KERNEL_BARRIERS_H

#include "receive.h"

KERNEL_FUNCTION void pass__share_counts(const struct pass *pass)
{
	const struct launch_args *args = pass->args;

	if (args->queues) {
		pass__write_counts(pass, args->window);
		return;
	}
	for (uint32_t peer = 0; peer < args->call.ranks; peer++)
		pass__write_counts(pass, pass->control->channels[peer].window);
}

/* This rank's rows follow those of the ranks before it, in every pool. */
KERNEL_FUNCTION void find_run_starts(const struct launch_args *args)
{
	FOR_LANES (peer, args->call.ranks) {
		uint32_t start = 0;

		for (uint32_t source = 0; source < args->rank; source++) {
			const uint32_t *counts =
				(const uint32_t *)(args->window + counts_offset(args, source));

			start += at_most(counts[peer], args->max_tokens);
		}
		args->state->run_starts[peer] = start;
	}
}

/* Returns false after a timeout. */
KERNEL_FUNCTION bool pass__open_pools(const struct pass *pass)
{
	bool dispatches = pass->op == PROTOCOL_DISPATCH;
	bool passed;

	if (dispatches)
		pass__share_counts(pass);
	pass__signal(pass, dispatches ? COUNTS_CARGO : NO_CARGO);
	passed = pass__poll(pass);
	pass__record_channels(pass);
	if (passed && dispatches) {
		find_run_starts(pass->args);
		/* Now, since a peer that passes the closing barrier may send its next counts. */
		pass__publish_counts(pass);
	}
	control_sync();
	if (control_lane() == 0) {
		pass->control->first_slot = pass->args->call.ranks;
		pass->control->first_lane = pass->args->call.ranks;
	}
	control_sync();
	return passed;
}

#endif
