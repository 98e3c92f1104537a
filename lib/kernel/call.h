/* The steps of a launch, in order. Each returns 0, or on a CPU the error that aborted it. */
#ifndef LIB_KERNEL_CALL_H
#define LIB_KERNEL_CALL_H

#include "barriers.h"
#include "combine.h"

#include <errno.h>

/* In the lowest pages, which neither a GPU nor Linux maps. */
#define UNMAPPED_ADDRESS 0x2000U

KERNEL_FUNCTION bool pass__follows_protocol(const struct pass *pass)
{
	return pass->args->signalling == BY_PROTOCOL;
}

KERNEL_FUNCTION void pass__plan(struct pass *pass)
{
	const struct launch_args *args = pass->args;
	struct protocol_plan fixed = { 0, PROTOCOL_NO_BANK, 0, 0, false, false };

	pass->progress = args->state->progress;
	pass->plan = pass__follows_protocol(pass)
			     ? PROTOCOL(args, plan)(&pass->progress.protocol, &args->call)
			     : fixed;
	pass->call = args->call.phases & PROTOCOL_SEND ? pass->progress.calls + 1
						       : pass->progress.calls - args->calls_back;
	pass->fault = fault_in_call(args, pass->call);
	pass->gatherings = 0;
	pass->releases = 0;
}

/* A user's protocol may also name a bank that does not exist. */
KERNEL_FUNCTION bool pass__is_forbidden(const struct pass *pass)
{
	const struct protocol_plan *plan = &pass->plan;

	return plan->trap || plan->first_slot > (PROTOCOL_BANKS - 1) * pass->args->call.ranks ||
	       plan->payload_bank >= PROTOCOL_BANKS ||
	       (plan->clean_bank >= PROTOCOL_BANKS && plan->clean_bank != PROTOCOL_NO_BANK);
}

KERNEL_FUNCTION int pass__begin_control(const struct pass *pass, uint64_t time_ns)
{
	const struct launch_args *args = pass->args;
	bool unpacks = pass->op == PROTOCOL_DISPATCH && (args->call.phases & PROTOCOL_RECV);

	FOR_LANES (peer, args->call.ranks) {
		pass->control->channels[peer].window = args->state->windows[peer];
		pass->control->channels[peer].flags = 0;
	}
	if (control_lane() == 0) {
		pass->control->first_slot = pass->plan.first_slot;
		pass->control->first_lane = 0;
	}
	pass__record_start(pass, time_ns);
	if (pass__is_forbidden(pass)) {
		if (control_lane() == 0)
			COMPLAIN("epref: rank %u: the protocol does not allow this %s (call %u)\n",
				 args->rank, op_name(args), pass->call);
		eptrace_fence();
		control_sync();
		return abort_launch(-EPROTO);
	}
	FOR_LANES (expert, unpacks && args->layout == EPREF_EXPERT_MAJOR ? args->local_experts : 0)
		args->handle.expert_counts[expert] = 0;
	if (pass->fault == EPREF_MASK && control_lane() == 0 && !is_masked(args, neighbour(args)))
		mask_peer(args, pass->control, neighbour(args));
	return 0;
}

/* For high throughput, and for a protocol that signals ahead of its payload. */
KERNEL_FUNCTION int pass__announce(struct pass *pass)
{
	if (is_worker() && pass->op == PROTOCOL_DISPATCH)
		pass__route_tokens(pass);
	pass__gather(pass);
	if (is_control()) {
		pass__count_rows_out(pass);
		if (pass__follows_protocol(pass))
			pass__signal(pass, PAYLOAD_CARGO);
		else if (!pass__open_pools(pass))
			return abort_launch(-ETIMEDOUT);
	}
	pass__release(pass);
	return 0;
}

KERNEL_FUNCTION void pass__write_payload(const struct pass *pass, bool announced)
{
	volatile uintptr_t unmapped = UNMAPPED_ADDRESS;

	if (pass->fault == EPREF_BAD_ADDRESS)
		*(volatile uint32_t *)unmapped = 0;
	if (pass->op == PROTOCOL_DISPATCH)
		pass__send_tokens(pass, announced);
	else
		pass__return_rows(pass);
}

KERNEL_FUNCTION int pass__send(struct pass *pass)
{
	const struct launch_args *args = pass->args;
	struct protocol_rules rules = PROTOCOL(args, rules)();
	bool cleans_first = rules.clean_before_signal && pass->fault != EPREF_LATE_CLEAN;
	bool signals_first = pass__follows_protocol(pass) && !rules.payload_before_signal;
	bool announces = signals_first || args->signalling == BY_BARRIERS;
	int err;

	pass__visit(pass, EPREF_BEFORE_CLEAN);
	if (is_control() && cleans_first)
		pass__clean(pass);
	err = announces ? pass__announce(pass) : 0;
	if (err)
		return err;
	pass__visit(pass, EPREF_BEFORE_PAYLOAD);
	if (is_worker())
		pass__write_payload(pass, announces);
	pass__visit(pass, EPREF_BEFORE_SIGNAL);
	pass__gather(pass);
	if (is_control()) {
		if (!announces)
			pass__count_rows_out(pass);
		if (args->signalling == BY_STREAM)
			pass__write_counts(pass, args->window);
		else if (!signals_first)
			pass__signal(pass, PAYLOAD_CARGO);
	}
	pass__visit(pass, EPREF_AFTER_SIGNAL);
	if (is_control() && !cleans_first)
		pass__clean(pass);
	return 0;
}

KERNEL_FUNCTION int pass__await_payload(struct pass *pass)
{
	const struct launch_args *args = pass->args;

	pass__visit(pass, EPREF_BEFORE_POLL);
	if (is_control()) {
		if (args->signalling != BY_STREAM && !pass__poll(pass))
			return abort_launch(-ETIMEDOUT);
		if (pass->op == PROTOCOL_DISPATCH && args->signalling != BY_BARRIERS)
			pass__publish_counts(pass);
	}
	pass__visit(pass, EPREF_BEFORE_READ);
	return 0;
}

KERNEL_FUNCTION void pass__read_payload(struct pass *pass)
{
	pass__release(pass);
	if (!is_worker())
		return;
	pass__record_read(pass);
	if (pass->op == PROTOCOL_DISPATCH)
		pass__unpack_tokens(pass);
	else
		pass__reduce_tokens(pass);
}

KERNEL_FUNCTION int pass__receive(struct pass *pass)
{
	const struct launch_args *args = pass->args;
	bool reads_first =
		pass->fault == EPREF_NO_SYNC ||
		(pass__follows_protocol(pass) && !PROTOCOL(args, rules)().poll_before_read);
	int err = 0;

	/* The state may advance only when every block has read it. */
	if (!(args->call.phases & PROTOCOL_SEND))
		pass__gather(pass);
	/* A loop, so that each step is compiled once whichever comes first. */
	ROLLED
	for (uint32_t step = 0; step < 2 && !err; step++) {
		if ((step == 0) == reads_first)
			pass__read_payload(pass);
		else
			err = pass__await_payload(pass);
	}
	if (!err)
		pass__visit(pass, EPREF_AFTER_READ);
	return err;
}

KERNEL_FUNCTION void pass__advance(const struct pass *pass)
{
	const struct launch_args *args = pass->args;
	struct group_progress next = pass->progress;

	if (pass__follows_protocol(pass))
		PROTOCOL(args, advance)(&next.protocol, &args->call);
	if (args->call.phases & PROTOCOL_SEND)
		next.calls++;
	next.launches++;
	args->state->progress = next;
}

/* `pass` comes with its args, memory and op. */
KERNEL_FUNCTION int pass__run(struct pass *pass)
{
	uint32_t phases = pass->args->call.phases;
	uint64_t start_ns = is_control() ? trace_time(pass->args) : 0;
	int err = 0;

	pass__plan(pass);
	if (is_control())
		err = pass__begin_control(pass, start_ns);
	else if (pass__is_forbidden(pass))
		return -EPROTO;
	if (!err && (phases & PROTOCOL_SEND))
		err = pass__send(pass);
	if (!err && (phases & PROTOCOL_RECV))
		err = pass__receive(pass);
	if (!err && is_control()) {
		if (control_lane() == 0)
			pass__advance(pass);
		pass__record_end(pass);
	}
	return err;
}

#endif
