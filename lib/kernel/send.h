/* The control's part of sending: the clean and the signals. */
#ifndef LIB_KERNEL_SEND_H
#define LIB_KERNEL_SEND_H

#include "banks.h"
#include "schedule.h"

KERNEL_FUNCTION void pass__clean(const struct pass *pass)
{
	const struct launch_args *args = pass->args;
	uint32_t first_slot = pass->plan.clean_bank * args->call.ranks;

	if (pass->plan.clean_bank == PROTOCOL_NO_BANK || pass->fault == EPREF_SKIP_CLEAN)
		return;
	FOR_LANES (peer, args->call.ranks)
		*(volatile uint32_t *)own_slot(args, first_slot + peer) = 0;
	control_sync();
	if (control_lane() == 0) {
		eptrace_probe__cleaned(pass->control->frame, trace_time(args),
				       own_slot_address(args, first_slot), args->call.ranks);
		PRINT_EVENT(pass, "CLEAN", args->rank, first_slot);
	}
}

/* Once the workers have routed every token: notes how many rows go to each peer. */
KERNEL_FUNCTION void pass__count_rows_out(const struct pass *pass)
{
	const struct launch_args *args = pass->args;

	FOR_LANES (peer, args->call.ranks) {
		uint32_t *rows = &pass->control->channels[peer].rows_out;

		if (pass->op == PROTOCOL_DISPATCH) {
			*rows = at_most(args->state->routed[peer], args->max_tokens);
			args->state->routed[peer] = 0;
		} else if (args->queues) {
			*rows = args->handle.counts[peer];
		}
	}
	control_sync();
}

KERNEL_FUNCTION void pass__write_counts(const struct pass *pass, char *window)
{
	const struct launch_args *args = pass->args;
	uint32_t *counts = (uint32_t *)(window + counts_offset(args, args->rank));

	FOR_LANES (peer, args->call.ranks)
		counts[peer] = pass->control->channels[peer].rows_out;
	control_sync();
}

enum cargo { NO_CARGO, COUNTS_CARGO, PAYLOAD_CARGO };

/* What the proxy has to carry to the peer ahead of a signal. */
KERNEL_FUNCTION void pass__describe_cargo(const struct pass *pass, enum cargo cargo, uint32_t peer,
					  struct proxy_put *puts)
{
	const struct launch_args *args = pass->args;
	size_t rows = cargo == PAYLOAD_CARGO ? pass->control->channels[peer].rows_out : 0;
	size_t staged = (size_t)peer * args->max_tokens;
	size_t start = pass__run_start(pass, peer);
	size_t from = pass__staging_offset(pass);
	size_t to = pass__receive_offset(pass);
	struct proxy_put counts = { counts_offset(args, args->rank),
				    counts_offset(args, args->rank),
				    args->call.ranks * sizeof(uint32_t) };
	struct proxy_put bodies = { from + row_offset(args, staged), to + row_offset(args, start),
				    rows * args->row_bytes };
	struct proxy_put headers = { from + header_offset(args, staged),
				     to + header_offset(args, start),
				     launch_args__has_headers(args) ? rows * args->header_bytes
								    : 0 };

	puts[0] = cargo == COUNTS_CARGO ? counts : bodies;
	puts[1] = headers;
}

/* A queue that stays full for a whole timeout loses the request, and the peer times out. */
KERNEL_FUNCTION void pass__post(const struct pass *pass, enum cargo cargo, uint32_t peer,
				uint32_t word)
{
	const struct launch_args *args = pass->args;
	struct proxy_queue *queue = &args->queues[peer];
	uint32_t posted = queue->posted;
	struct proxy_request *request = &queue->requests[posted % PROXY_QUEUE_DEPTH];
	uint64_t start_ns = eptrace_now();

	while (posted - acquire_from_peer(&queue->taken) >= PROXY_QUEUE_DEPTH) {
		uint64_t waited_ns = eptrace_now() - start_ns;

		if (waited_ns > args->timeout_ns)
			return;
		relax(waited_ns);
	}
	pass__describe_cargo(pass, cargo, peer, request->puts);
	request->call = pass->call;
	request->slot = pass->control->first_slot + args->rank;
	request->value = word;
	release_to_peer(&queue->posted, posted + 1);
}

KERNEL_FUNCTION uint32_t pass__word_for(const struct pass *pass, uint32_t peer)
{
	const struct launch_args *args = pass->args;
	uint32_t count = pass->op == PROTOCOL_DISPATCH ? pass->control->channels[peer].rows_out : 0;

	/* Either way, a barrier's slot then holds the number of the call. */
	if (args->signalling == BY_BARRIERS)
		return args->queues ? 1 : pass->call;
	return PROTOCOL(args, encode)(&args->call, &pass->plan, count);
}

/* A peer that sees its signal also sees the clean, and all that the control has gathered. */
KERNEL_FUNCTION void pass__signal(const struct pass *pass, enum cargo cargo)
{
	const struct launch_args *args = pass->args;
	uint32_t slot = pass->control->first_slot + args->rank;

	FOR_LANES (peer, args->call.ranks) {
		struct channel *channel = &pass->control->channels[peer];
		bool lost = pass->fault == EPREF_DROP_SIGNAL && cargo == PAYLOAD_CARGO &&
			    peer == neighbour(args);

		if (is_masked(args, peer))
			continue;
		channel->sent_word = pass__word_for(pass, peer);
		channel->sent_ns = trace_time(args);
		if (!lost && args->queues)
			pass__post(pass, cargo, peer, channel->sent_word);
		else if (!lost)
			release_to_peer((uint32_t *)channel->window + slot, channel->sent_word);
		channel->flags |= SENT_UNRECORDED;
		PRINT_EVENT(pass, "SENT", peer, channel->sent_word);
	}
	if (records_are_due(0))
		pass__record_channels(pass);
}

#endif
