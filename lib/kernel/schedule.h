/* Gates and jitter: see <epref/fault.h>. Without a schedule, a site is one untaken branch. */
#ifndef LIB_KERNEL_SCHEDULE_H
#define LIB_KERNEL_SCHEDULE_H

#include "records.h"

#define SITES_PER_JITTER 4U

KERNEL_FUNCTION uint64_t mark_of(uint32_t call, uint32_t site)
{
	return (uint64_t)call * EPREF_SITE_COUNT + site;
}

KERNEL_FUNCTION void delay(uint64_t duration_ns)
{
	uint64_t start_ns = eptrace_now();

	for (uint64_t waited_ns = 0; waited_ns < duration_ns; waited_ns = eptrace_now() - start_ns)
		relax(waited_ns);
}

KERNEL_FUNCTION bool gate_holds(const struct epref_gate *gate, uint32_t rank, uint32_t call,
				uint32_t site)
{
	bool applies = gate->at.rank == EPREF_OTHER_RANKS ? rank != gate->until.rank
							  : rank == gate->at.rank;

	return applies && gate->at.call == call && gate->at.site == site;
}

/* With the proxy, a peer has signalled only when its signal has come through. */
KERNEL_FUNCTION bool has_arrived(const struct launch_args *args, uint32_t peer,
				 struct epref_point point)
{
	const uint64_t *mark = args->schedule->marks[peer];

	if (!mark || eptrace_load(mark) < mark_of(point.call, point.site))
		return false;
	return !args->queues || point.site < EPREF_AFTER_SIGNAL ||
	       acquire_from_peer(&args->queues[peer].call_delivered) >= point.call;
}

KERNEL_FUNCTION bool gate_is_open(const struct launch_args *args, struct epref_point until)
{
	for (uint32_t peer = 0; until.call && peer < args->call.ranks; peer++) {
		bool awaited =
			until.rank == EPREF_OTHER_RANKS ? peer != args->rank : peer == until.rank;

		if (awaited && !has_arrived(args, peer, until))
			return false;
	}
	return true;
}

KERNEL_FUNCTION void pass_gate(const struct launch_args *args, const struct epref_gate *gate)
{
	uint64_t limit_ns = args->schedule->faults.hold_ms * NS_PER_MS;
	uint64_t start_ns = eptrace_now();

	for (uint64_t waited_ns = 0; waited_ns < limit_ns && !gate_is_open(args, gate->until);
	     waited_ns = eptrace_now() - start_ns)
		relax(waited_ns);
	delay(gate->delay_us * NS_PER_US);
}

/* The finaliser of SplitMix64. */
KERNEL_FUNCTION uint64_t scramble(uint64_t bits)
{
	bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9ULL;
	bits = (bits ^ bits >> 27) * 0x94d049bb133111ebULL;
	return bits ^ bits >> 31;
}

KERNEL_FUNCTION uint64_t jitter_ns(const struct epref_faults *faults, uint32_t rank, uint64_t mark)
{
	uint64_t draw = scramble(scramble(faults->jitter_seed) + mark * EPREF_MAX_RANKS + rank);

	if (!faults->jitter_seed || draw % SITES_PER_JITTER)
		return 0;
	return draw / SITES_PER_JITTER % (faults->jitter_us * NS_PER_US);
}

RARE_FUNCTION void stop_at_site(const struct launch_args *args, uint32_t call, uint32_t site)
{
	const struct epref_faults *faults = &args->schedule->faults;
	uint64_t *own_mark = args->schedule->marks[args->rank];
	uint64_t mark = mark_of(call, site);

	/* A peer that sees the mark must find done all that comes before the site. */
	eptrace_fence();
	if (eptrace_load(own_mark) < mark)
		eptrace_store(own_mark, mark);
	for (uint32_t i = 0; i < faults->gate_count; i++) {
		if (gate_holds(&faults->gates[i], args->rank, call, site))
			pass_gate(args, &faults->gates[i]);
	}
	delay(jitter_ns(faults, args->rank, mark));
	eptrace_fence();
}

/* The whole launch stops at a site, so that no block is ahead of it or behind. */
KERNEL_FUNCTION void pass__visit(struct pass *pass, enum epref_site site)
{
	if (!pass->args->schedule)
		return;
	pass__gather(pass);
	if (is_control()) {
		pass__record_channels(pass);
		control_sync();
		if (control_lane() == 0)
			stop_at_site(pass->args, pass->call, site);
	}
	pass__release(pass);
}

KERNEL_FUNCTION uint32_t fault_in_call(const struct launch_args *args, uint32_t call)
{
	const struct schedule *schedule = args->schedule;

	if (!schedule || schedule->faults.rank != args->rank || schedule->faults.call != call)
		return EPREF_NO_FAULT;
	return schedule->faults.kind;
}

KERNEL_FUNCTION uint32_t neighbour(const struct launch_args *args)
{
	return (args->rank + 1) % args->call.ranks;
}

#endif
