/*
 * The probes of a kernel in which only block 0 signals, and its thread t serves rank t: up to two
 * barriers, with one count from each peer between them. They use no shared memory. Each of those
 * threads has a context of its own, which it fills while its first signal is on the way.
 */
#ifndef TRACER_PTX_FIRST_BLOCK_CUH
#define TRACER_PTX_FIRST_BLOCK_CUH

#include "context.cuh"

namespace eptrace::first_block
{

/* A frame has a run of one lane a rank for each of these. */
enum : uint32_t { FIRST_BARRIER, SECOND_BARRIER, COUNTS };

struct alignas(16) own_context {
	eptrace_frame frame;
	uint64_t start_ns;
	eptrace_signal seen; /* by the last load of the poll that is under way */
	uint32_t binding;
	uint32_t arrivals;
	uint32_t failures; /* of that poll */
};

template <class Site> PROBE bool serves_a_rank()
{
	return blockIdx.x == 0 && threadIdx.x < Site().ranks;
}

PROBE own_context &own()
{
	uint32_t address;

	asm("mov.u32 %0, eptrace_context;" : "=r"(address));
	return *static_cast<own_context *>(__cvta_local_to_generic(address));
}

PROBE eptrace_probe probe_of(const own_context &context)
{
	eptrace_probe probe = EPTRACE_BINDINGS[context.binding].probe;

	probe.phases = EPTRACE_BOTH_PHASES;
	return probe;
}

template <class Site> PROBE uint32_t lane_in(uint32_t run)
{
	return run * Site().ranks + threadIdx.x;
}

/* The call is counted as it ends, so that all threads read the same number at its start. */
template <class Site> PROBE void begin_call(own_context &context, const Site &site)
{
	context.binding = find_binding(site.key);
	context.frame = {};
	if (context.binding == NO_BINDING)
		return;

	const eptrace_probe probe = probe_of(context);

	context.frame = eptrace_probe__frame_of(
		&probe, (eptrace_load(&probe.state->ticket) >> EPTRACE_TICKET_SHIFT) + 1,
		threadIdx.x == 0);
	if (threadIdx.x == 0)
		eptrace_probe__start(&probe, context.frame, Site::op, context.start_ns,
				     site.polled_bank);
}

PROBE eptrace_signal to_own_peer(uint64_t address, uint32_t word)
{
	return { address, word, static_cast<uint16_t>(threadIdx.x), EPTRACE_HAS_PEER };
}

template <class Site>
OUT_OF_LINE void record_arrival(own_context &context, uint32_t arguments, uint64_t time_ns,
				uint64_t address, uint32_t word)
{
	const Site site(arguments);

	if (!context.arrivals)
		begin_call(context, site);
	if (context.arrivals <= SECOND_BARRIER)
		eptrace_probe__sent(context.frame, context.arrivals * site.ranks + threadIdx.x,
				    EPTRACE_BARRIER_ARRIVE, time_ns, to_own_peer(address, word));
	context.arrivals++;
}

OUT_OF_LINE void record_count(own_context &context, uint32_t lane, uint64_t time_ns,
			      uint64_t address, uint32_t word)
{
	eptrace_probe__sent(context.frame, lane, EPTRACE_CNT_SENT, time_ns,
			    to_own_peer(address, word));
}

/* `kind` is 0 while the poll goes on. */
OUT_OF_LINE void record_poll(own_context &context, uint32_t lane, uint8_t kind)
{
	const uint32_t failures = context.failures;

	if (kind)
		context.failures = 0;
	if (context.binding == NO_BINDING)
		return;

	const eptrace_probe probe = probe_of(context);
	eptrace_signal seen = context.seen;

	if (kind && failures >= LOADS_A_LONG_WAIT)
		seen.flags |= EPTRACE_WAITED;
	if (kind == EPTRACE_TIMEOUT)
		eptrace_probe__keep(&probe, context.frame, kind, eptrace_now(), seen);
	else if (kind)
		eptrace_probe__got(&probe, context.frame, lane, kind, eptrace_now(), seen);
	else if (failures == LOADS_A_LONG_WAIT)
		eptrace_probe__waiting(&probe, context.frame, lane, eptrace_now(), seen);
	else
		eptrace_probe__still_waiting(&probe, context.frame, lane, eptrace_now(), seen);
}

/* A count that has wrapped must not announce its wait again. */
PROBE void loaded(uint32_t lane, uint8_t kind_if_accepted, eptrace_signal seen)
{
	own_context &context = own();

	context.seen = seen;
	if (!kind_if_accepted && !++context.failures)
		context.failures = 2 * LOADS_A_LONG_WAIT;
	if (kind_if_accepted || context.failures % LOADS_A_LONG_WAIT == 0)
		record_poll(context, lane, kind_if_accepted);
}

template <class Site> OUT_OF_LINE void record_end(own_context &context)
{
	if (!context.arrivals || context.binding == NO_BINDING)
		return;

	const eptrace_probe probe = probe_of(context);

	eptrace_store(&probe.state->ticket, context.frame.call << EPTRACE_TICKET_SHIFT);
	eptrace_probe__end(&probe, context.frame, Site::op, eptrace_now());
}

template <class Site> PROBE void declare()
{
	asm volatile(".local .align 16 .b8 eptrace_context[%0];" ::"n"(sizeof(own_context)));
}

template <class Site> PROBE void enter()
{
	if (serves_a_rank<Site>()) {
		own().start_ns = eptrace_now();
		own().arrivals = own().failures = 0;
	}
}

template <class Site> PROBE void before_signal()
{
	set_stamp(eptrace_now());
}

template <class Site> PROBE void arrived()
{
	if (serves_a_rank<Site>())
		record_arrival<Site>(own(), kernel_arguments(), get_stamp(), site_address(),
				     site_word());
}

template <class Site> PROBE void passed()
{
	if (serves_a_rank<Site>() && own().arrivals - 1 <= SECOND_BARRIER)
		loaded(lane_in<Site>(own().arrivals - 1),
		       site_word() == site_compared() ? EPTRACE_BARRIER_PASS : 0,
		       { site_address(), site_word(), 0, 0 });
}

/* Ranks are mapped a multiple of 4 GiB apart, so the low half of an address tells the slot. */
template <class Site> PROBE void sent()
{
	if (serves_a_rank<Site>() && own().arrivals &&
	    static_cast<uint32_t>(site_address()) == static_cast<uint32_t>(Site().sent_address))
		record_count(own(), lane_in<Site>(COUNTS), get_stamp(), site_address(),
			     site_word());
}

template <class Site> PROBE void got_nonzero()
{
	if (serves_a_rank<Site>() && own().arrivals && site_address() == Site().polled_address)
		loaded(lane_in<Site>(COUNTS), site_word() ? EPTRACE_CNT_GOT : 0,
		       to_own_peer(site_address(), site_word()));
}

template <class Site> PROBE void timed_out()
{
	if (serves_a_rank<Site>() && own().failures)
		record_poll(own(), 0, EPTRACE_TIMEOUT);
}

template <class Site> PROBE void leave()
{
	if (blockIdx.x == 0 && threadIdx.x == 0)
		record_end<Site>(own());
}

} /* namespace eptrace::first_block */

#endif
