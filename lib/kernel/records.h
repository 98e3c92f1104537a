/* What the control tells the tracer. */
#ifndef LIB_KERNEL_RECORDS_H
#define LIB_KERNEL_RECORDS_H

#include "pass.h"

/* A build for the benchmarks, which shows what tracing with printf does to a race. */
#ifdef TRACE_WITH_PRINTF
#define PRINT_EVENT(pass, event, peer, word)                                             \
	printf("epref: rank %u call %u " event " peer %u word %x\n", (pass)->args->rank, \
	       (pass)->call, peer, word)
#else
#define PRINT_EVENT(pass, event, peer, word) ((void)0)
#endif

KERNEL_FUNCTION bool is_traced(const struct launch_args *args)
{
	return args->probe.state != NULL;
}

KERNEL_FUNCTION uint64_t trace_time(const struct launch_args *args)
{
	return is_traced(args) ? eptrace_now() : 0;
}

KERNEL_FUNCTION uint32_t *own_slot(const struct launch_args *args, uint32_t slot)
{
	return (uint32_t *)args->window + slot;
}

KERNEL_FUNCTION struct eptrace_signal
describe_signal(const struct launch_args *args, uint64_t address, uint32_t word, uint32_t peer)
{
	struct eptrace_signal signal = { address, word, (uint16_t)peer, EPTRACE_HAS_PEER };

	if (args->queues)
		signal.flags |= EPTRACE_NETWORK_ID;
	return signal;
}

KERNEL_FUNCTION struct eptrace_signal
describe_poll(const struct launch_args *args, const struct control_memory *control, uint32_t peer)
{
	const struct channel *channel = &control->channels[peer];
	struct eptrace_signal signal = describe_signal(
		args, own_slot_address(args, control->first_slot + peer), channel->got_word, peer);

	if (channel->flags & POLL_WAITED)
		signal.flags |= EPTRACE_WAITED;
	return signal;
}

/* Writes the records of the signals and polls that the channels have gathered. */
RARE_FUNCTION void record_channels(const struct launch_args *args, struct control_memory *control)
{
	bool counts = args->call.op == PROTOCOL_DISPATCH;
	uint8_t sent_kind = counts ? EPTRACE_CNT_SENT : EPTRACE_FLAG_SENT;
	uint8_t got_kind = counts ? EPTRACE_CNT_GOT : EPTRACE_FLAG_GOT;

	if (args->signalling == BY_BARRIERS) {
		sent_kind = EPTRACE_BARRIER_ARRIVE;
		got_kind = EPTRACE_BARRIER_PASS;
	}
	FOR_LANES (peer, args->call.ranks) {
		struct channel *channel = &control->channels[peer];
		uint32_t lane = control->first_lane + peer;
		uint64_t target =
			slot_address(args, peer, channel->window, control->first_slot + args->rank);

		if (channel->flags & SENT_UNRECORDED)
			eptrace_probe__sent(
				control->frame, lane, sent_kind, channel->sent_ns,
				describe_signal(args, target, channel->sent_word, peer));
		if (channel->flags & GOT_UNRECORDED)
			eptrace_probe__got(&args->probe, control->frame, lane, got_kind,
					   channel->got_ns, describe_poll(args, control, peer));
		channel->flags &= ~(uint32_t)(SENT_UNRECORDED | GOT_UNRECORDED);
	}
}

KERNEL_FUNCTION void pass__record_channels(const struct pass *pass)
{
	if (is_traced(pass->args))
		record_channels(pass->args, pass->control);
}

/* The control alone draws the ticket, while the workers are busy with the payload. */
KERNEL_FUNCTION void pass__record_start(const struct pass *pass, uint64_t time_ns)
{
	const struct launch_args *args = pass->args;
	uint64_t bank = own_slot_address(args, pass->plan.first_slot);

	if (control_lane() == 0) {
		struct eptrace_frame frame = eptrace_probe__enter(&args->probe, 0, 1);

		eptrace_probe__start(&args->probe, frame, (enum eptrace_op)pass->op, time_ns,
				     args->signalling == BY_STREAM ? 0 : bank);
		pass->control->frame = frame;
		args->state->frame = frame;
		PRINT_EVENT(pass, "START", args->rank, pass->plan.first_slot);
	}
	control_sync();
}

/* By a worker that the control has released. */
KERNEL_FUNCTION void pass__record_read(const struct pass *pass)
{
	const struct launch_args *args = pass->args;

	if (is_traced(args) && args->signalling != BY_STREAM && speaks_for_worker() &&
	    worker_index() < EPTRACE_READERS)
		eptrace_probe__read_begin(args->state->frame, worker_index(), worker_index() + 1,
					  eptrace_now(), 0);
}

KERNEL_FUNCTION void pass__record_end(const struct pass *pass)
{
	pass__record_channels(pass);
	control_sync();
	if (control_lane() == 0) {
		eptrace_probe__end(&pass->args->probe, pass->control->frame,
				   (enum eptrace_op)pass->op, trace_time(pass->args));
		PRINT_EVENT(pass, "END", pass->args->rank, 0);
	}
}

#endif
