/*
 * The probes of a kernel whose signals cannot be told from its data, or are another library's. A
 * poll's load costs a count in a register. Only a thread that has made very many goes to the ring,
 * and says whom it is polling for. They count no calls, so each kernel may have them or not.
 */
#ifndef TRACER_PTX_LONG_WAITS_CUH
#define TRACER_PTX_LONG_WAITS_CUH

#include "start_only.cuh"

extern "C" {
__device__ uint32_t eptrace_wait_turns[512];
}

namespace eptrace::long_waits
{

/* A prime, so that a loop of several loads gives each its turn. */
constexpr uint32_t LOADS_A_NOTE = 1021;

/* About 4 ms. */
constexpr uint32_t TURN_SHIFT = 22;

/* Thousands of threads may poll for one peer, and the ring lies across the bus. */
PROBE bool takes_turn(uint64_t key, uint32_t peer)
{
	uint32_t *last = &eptrace_wait_turns[(key / 4 * 263 + peer) %
					     (sizeof(eptrace_wait_turns) / sizeof(uint32_t))];
	const uint32_t turn = static_cast<uint32_t>(eptrace_now() >> TURN_SHIFT);

	return *static_cast<volatile uint32_t *>(last) != turn && atomicExch(last, turn) != turn;
}

template <class Site> PROBE uint32_t peer_of(const Site &site)
{
	return Site::has_peer ? static_cast<uint32_t>(site.peer) : EPTRACE_UNNAMED_PEER;
}

template <class Site> OUT_OF_LINE void note(uint32_t arguments, uint64_t address, uint32_t sent)
{
	const Site site(arguments, threadIdx.x, 0, address, sent);

	if (!takes_turn(site.key, peer_of(site)))
		return;
	/* The host may have bound the group while this kernel ran. */
	__threadfence();

	const uint32_t binding = find_binding(site.key);

	if (binding == NO_BINDING)
		return;

	auto ring = reinterpret_cast<volatile eptrace_header *>(
		reinterpret_cast<char *>(EPTRACE_BINDINGS[binding].probe.progress) -
		offsetof(eptrace_header, progress));
	const uint32_t peer = peer_of(Site(arguments, threadIdx.x, 0, address, sent, ring->rank));

	ring->long_waits.seen_in[min(peer, EPTRACE_UNNAMED_PEER)] = ring->long_waits.period;
}

PROBE void set_loads(uint32_t loads)
{
	asm volatile("mov.b32 %%eptrace_loads, %0;" ::"r"(loads));
}

using start_only::declare;

template <class Site> PROBE void enter()
{
	set_loads(0);
	if constexpr (Site::counts_calls)
		start_only::enter<Site>();
}

template <class Site> PROBE void before_signal()
{
	set_stamp(site_address());
}

template <class Site> PROBE void sent()
{
}

template <class Site> PROBE void polling()
{
	uint32_t loads;

	asm volatile("add.u32 %0, %%eptrace_loads, 1;" : "=r"(loads));
	set_loads(loads);
	if (__builtin_expect(loads == LOADS_A_NOTE, 0)) {
		set_loads(0);
		note<Site>(kernel_arguments(), site_address(),
			   Site::has_sent_site ? static_cast<uint32_t>(get_stamp()) : 0);
	}
}

} /* namespace eptrace::long_waits */

#endif
