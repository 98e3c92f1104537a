/* What a block of a probed kernel knows of its launch, and what is done with it off the hot path.
 */
#ifndef TRACER_PTX_CONTEXT_CUH
#define TRACER_PTX_CONTEXT_CUH

#include "binding.h"
#include "site.cuh"

/* Not in constant memory: a miss there holds up the whole block, and doubles the probes' cost. */
extern "C" {
__device__ eptrace_binding EPTRACE_BINDINGS[EPTRACE_BINDING_CAPACITY];
__device__ uint32_t eptrace_long_waits[EPTRACE_BINDING_CAPACITY];
__device__ uint32_t eptrace_borrowed_cells[EPTRACE_BINDING_CAPACITY]; /* a bit for each */
}

/* Code that a kernel has to jump over costs it an instruction fetch; a short call does not. */
#define OUT_OF_LINE static __device__ __noinline__

namespace eptrace
{

constexpr uint32_t NO_BINDING = EPTRACE_BINDING_CAPACITY;
constexpr uint32_t MAX_JITTER_NS = 65536;

/* A failed load takes most of a microsecond. */
constexpr uint32_t LOADS_A_LONG_WAIT = 256;

/* A warp's status: its lane, its peer and these bits. */
enum : uint32_t {
	LANE_MASK = 0x3fff,
	PEER_SHIFT = 14,
	PEER_MASK = EPTRACE_MAX_RANKS - 1,
	HAS_LANE = 1U << 26,
	RECORDED = 1U << 27,
	WAITED = 1U << 28,
	SENDING = 1U << 29, /* over the network, or to a barrier */
	NO_CELL = 1U << 30, /* its lane is a spare one, which it has not borrowed */
	BORROWED = 1U << 31,
};

/* No network id is this high. */
constexpr uint64_t NETWORK_MARK = 1ULL << 63;

/* The last load of a poll, or a network signal that is being sent. */
struct alignas(16) sighting {
	uint64_t time_ns; /* 0: nothing is to be recorded */
	uint64_t address;
};

template <uint32_t Warps> struct context {
	alignas(16) eptrace_frame frame;
	uint32_t lanes;
	uint32_t first_id;
	uint32_t binding;
	uint32_t arguments;
	uint64_t cleaned_bank;
	uint64_t cleaned_ns;
	uint32_t status[Warps];
	uint32_t failures[Warps];
	uint32_t word[Warps];
	sighting seen[Warps];
};

template <class Site> using context_of = context<Site::first_thread_only ? 1 : 32>;

/* One warp's view of the context, small enough to be passed in two registers. */
template <class Site> struct recorder {
	uint32_t context_address;
	uint32_t warp;

	METHOD context_of<Site> &block() const
	{
		return *static_cast<context_of<Site> *>(
			Site::first_thread_only ? __cvta_local_to_generic(context_address)
						: __cvta_shared_to_generic(context_address));
	}

	METHOD Site site(uint32_t word = 0) const
	{
		return Site(block().arguments, threadIdx.x, word);
	}

	METHOD uint32_t &status() const
	{
		return block().status[warp];
	}

	METHOD uint32_t lane() const
	{
		return status() & LANE_MASK;
	}

	/* For the record of a poll. */
	METHOD eptrace_frame poll_frame() const
	{
		return { status() & NO_CELL ? nullptr : block().frame.cells, block().frame.call };
	}

	METHOD uint32_t peer() const
	{
		return status() >> PEER_SHIFT & PEER_MASK;
	}

	METHOD eptrace_probe probe() const
	{
		eptrace_probe probe = EPTRACE_BINDINGS[block().binding].probe;

		probe.phases = site().phases;
		return probe;
	}

	METHOD eptrace_signal signal(uint64_t address, uint32_t word, uint8_t flags = 0) const
	{
		flags |= Site::has_peer ? EPTRACE_HAS_PEER : 0;
		return { address, word, static_cast<uint16_t>(peer()), flags };
	}

	METHOD eptrace_signal seen_signal(uint32_t word, bool waited) const
	{
		uint64_t address = block().seen[warp].address;

		return signal(address & ~NETWORK_MARK, word,
			      (address & NETWORK_MARK ? EPTRACE_NETWORK_ID : 0) |
				      (waited ? EPTRACE_WAITED : 0));
	}

	METHOD eptrace_signal seen_signal(uint32_t word) const
	{
		return seen_signal(word, status() & WAITED);
	}

	METHOD uint64_t network_id(uint32_t owner, uint32_t slot) const
	{
		return NETWORK_MARK | static_cast<uint64_t>(owner) << 32 |
		       (block().first_id + slot);
	}

	METHOD void see(uint64_t time_ns, uint64_t address, uint32_t word) const
	{
		block().seen[warp] = { time_ns, address };
		block().word[warp] = word;
	}

	METHOD void put_end(bool ended) const
	{
		uint16_t phases = site().phases;
		uint32_t cell = phases & EPTRACE_SEND ? EPTRACE_CELL_END : EPTRACE_CELL_RECV_END;
		uint8_t kind = Site::op == EPTRACE_DISPATCH ? EPTRACE_DISP_END : EPTRACE_COMB_END;
		const eptrace_record unwritten = {};

		if (ended)
			eptrace_frame__put(block().frame, cell, kind, eptrace_now(),
					   { 0, 0, phases, 0 });
		else if (block().frame.cells)
			eptrace_store_record(block().frame.cells + cell, &unwritten);
	}
};

PROBE uint32_t find_binding(uint64_t key)
{
	uint32_t index = 0;

#pragma unroll 1
	while (EPTRACE_BINDINGS[index].key != key)
		if (EPTRACE_BINDINGS[index].key == EPTRACE_KEY_UNUSED || ++index == NO_BINDING)
			return NO_BINDING;
	return key == EPTRACE_KEY_UNUSED ? NO_BINDING : index;
}

template <class Site> PROBE uint32_t lane_status(const Site &site, const eptrace_binding &binding)
{
	bool recorded = site.lane_of_peer <= binding.recorded_lanes - 1;
	uint32_t status = HAS_LANE | (site.peer & PEER_MASK) << PEER_SHIFT;
	uint32_t lane = site.lane;

	if (recorded)
		status |= RECORDED;
	if (binding.packed && recorded && Site::has_peer) {
		lane = site.peer * binding.recorded_lanes + site.lane_of_peer;
	} else if (binding.packed && !recorded) {
		lane = binding.probe.lanes - 1 - lane % EPTRACE_SPARE_LANES;
		status |= NO_CELL;
	}
	/* A warp that serves no lane may work out a peer past the last. */
	uint32_t lanes =
		binding.probe.lanes - (binding.packed && recorded ? EPTRACE_SPARE_LANES : 0);

	return lane < lanes && lane <= LANE_MASK ? status | lane : 0;
}

/*
 * As eptrace_probe__enter(), but quicker while the ring is not frozen. The ticket cannot roll over
 * before this team has drawn it, so a load tells the call, and the draw needs no answer.
 */
PROBE eptrace_frame enter_without_waiting(const eptrace_probe &probe, uint32_t team, uint32_t teams)
{
	auto state = static_cast<const eptrace_probe_state *>(
		__cvta_global_to_generic(reinterpret_cast<uint64_t>(probe.state)));
	bool sends = probe.phases & EPTRACE_SEND;
	uint64_t call = (state->ticket >> EPTRACE_TICKET_SHIFT) + sends;
	uint64_t share = team ? 1 : (1ULL << EPTRACE_TICKET_SHIFT) - (teams - 1);

	if ((call >= state->frozen_from) & (call < state->frozen_until))
		return eptrace_probe__enter(&probe, team, teams);
	if (sends)
		asm volatile("red.global.add.u64 [%0], %1;" ::"l"(&probe.state->ticket), "l"(share)
			     : "memory");
	return { probe.frames + (call & probe.frame_mask) * eptrace_frame_records(probe.lanes),
		 call };
}

/* The helpers of a block's teams all write the same values here. */
template <class Site>
PROBE void count_call(context_of<Site> &block, const Site &site, uint32_t binding, uint64_t now)
{
	eptrace_probe probe = EPTRACE_BINDINGS[binding].probe;
	uint32_t team = site.block * site.teams + site.team;

	probe.phases = site.phases;

	eptrace_frame frame = enter_without_waiting(probe, team, site.blocks * site.teams);

	/* What a `let` loads, the other warps have brought into the cache by now. */
	const Site late(site.arguments);

	block.frame = frame;
	block.lanes = probe.lanes;
	block.first_id = late.first_id;
	block.binding = binding;
	block.arguments = site.arguments;
	block.cleaned_bank = late.cleaned_bank;
	if (team == 0)
		eptrace_probe__start(&probe, frame, Site::op, now, late.polled_bank);
}

/* Each thread of the helper serves one warp. */
template <class Site> OUT_OF_LINE void fill_context(recorder<Site> served, uint32_t arguments)
{
	const Site site(arguments);
	const Site served_site(arguments, served.warp * 32);

	if (Site::first_thread_only && site.thread != 0)
		return;

	uint64_t now = eptrace_now();
	uint32_t binding = find_binding(site.key);

	if (served_site.team == site.team) {
		served.status() = binding == NO_BINDING
					  ? 0
					  : lane_status(served_site, EPTRACE_BINDINGS[binding]);
		served.block().failures[served.warp] = 0;
		served.block().seen[served.warp].time_ns = 0;
	}
	if (served.warp == 0 && binding != NO_BINDING) {
		count_call(served.block(), site, binding, now);
	} else if (served.warp == 0) {
		served.block().frame.cells = nullptr;
		served.block().binding = NO_BINDING;
	}
}

/* The lanes of a peer share a delay, or the slowest of them would always be slow. */
template <class Site> OUT_OF_LINE void delay(recorder<Site> here, uint32_t salt)
{
	if (!(here.status() & HAS_LANE))
		return;

	uint64_t mixed = EPTRACE_BINDINGS[here.block().binding].jitter_seed;

	for (uint64_t part : { here.block().frame.call, uint64_t(here.peer()), uint64_t(salt) }) {
		mixed = (mixed + part + 1) * 0x9e3779b97f4a7c15ULL;
		mixed ^= mixed >> 32;
	}

	uint64_t until = eptrace_now() + (mixed & 1 ? (mixed >> 1) % MAX_JITTER_NS : 0);

	while (eptrace_now() < until)
		__nanosleep(100);
}

template <class Site> OUT_OF_LINE void record_end(recorder<Site> here)
{
	if (here.block().binding != NO_BINDING) {
		eptrace_probe probe = here.probe();

		eptrace_probe__end(&probe, here.block().frame, Site::op, eptrace_now());
	}
}

template <class Site> OUT_OF_LINE void record_clean(recorder<Site> here)
{
	if (here.block().binding == NO_BINDING)
		return;
	eptrace_probe__cleaned(here.block().frame, here.block().cleaned_ns,
			       here.block().cleaned_bank, here.site().cleaned_slots);
}

template <class Site> OUT_OF_LINE void record_read(recorder<Site> here, uint64_t time_ns)
{
	eptrace_probe__read_begin(here.block().frame, blockIdx.x, blockIdx.x, time_ns, 0);
}

/* `word` is what the direct way would have stored. */
template <class Site> OUT_OF_LINE void note_network_send(recorder<Site> here, uint32_t word)
{
	if (!(here.status() & RECORDED))
		return;

	const Site site = here.site(word);

	here.see(eptrace_now(), here.network_id(here.peer(), site.sent_slot), site.network_word);
	here.status() |= SENDING;
}

template <class Site> OUT_OF_LINE uint64_t polled_network_id(recorder<Site> here)
{
	if (!(here.status() & HAS_LANE))
		return 0;

	const Site site = here.site();

	return here.network_id(site.rank, site.polled_slot);
}

template <class Site> OUT_OF_LINE void record_network_send(recorder<Site> here, uint8_t kind)
{
	sighting &seen = here.block().seen[here.warp];

	eptrace_probe__sent(here.block().frame, here.lane(), kind, seen.time_ns,
			    here.seen_signal(here.block().word[here.warp]));
	here.status() &= ~SENDING;
	seen.time_ns = 0;
}

template <class Site> PROBE bool borrow_cell(recorder<Site> here)
{
	uint32_t bit = 1U << here.lane() % EPTRACE_SPARE_LANES;

	if (!(here.status() & NO_CELL) ||
	    (atomicOr(&eptrace_borrowed_cells[here.block().binding], bit) & bit))
		return false;
	here.status() ^= NO_CELL | BORROWED;
	return true;
}

template <class Site> PROBE void return_cell(recorder<Site> here)
{
	if (!(here.status() & BORROWED))
		return;
	/* Or the next borrower's record could mix with this one's. */
	__threadfence();
	atomicAnd(&eptrace_borrowed_cells[here.block().binding],
		  ~(1U << here.lane() % EPTRACE_SPARE_LANES));
	here.status() ^= NO_CELL | BORROWED;
}

/*
 * Finding the last block to end would cost every launch a round trip to memory. So one thread
 * writes the END, a long wait in another block keeps taking it back, and the last of those waits
 * writes it again.
 */
template <class Site> OUT_OF_LINE void record_long_wait(recorder<Site> here)
{
	if (!(here.status() & HAS_LANE))
		return;

	eptrace_probe probe = here.probe();
	bool first = !(here.status() & WAITED);
	bool borrowed = borrow_cell(here);
	eptrace_signal seen = here.seen_signal(here.block().word[here.warp], false);

	/* A barrier's word tells how many ranks are still missing, so it is kept up to date. */
	if (first)
		eptrace_probe__waiting(&probe, here.poll_frame(), here.lane(), eptrace_now(), seen);
	else if (borrowed || !Site::has_peer)
		eptrace_probe__still_waiting(&probe, here.poll_frame(), here.lane(), eptrace_now(),
					     seen);
	here.status() |= WAITED;
	if (!Site::has_end_site) {
		if (first)
			atomicAdd(&eptrace_long_waits[here.block().binding], 1);
		here.put_end(false);
	}
}

template <class Site> PROBE void finish_wait(recorder<Site> here)
{
	if (!Site::has_end_site && (here.status() & WAITED) &&
	    atomicSub(&eptrace_long_waits[here.block().binding], 1) == 1)
		here.put_end(true);
	here.status() &= ~WAITED;
	return_cell(here);
}

template <class Site> OUT_OF_LINE void record_long_poll(recorder<Site> here, uint8_t kind)
{
	eptrace_probe probe = here.probe();

	eptrace_probe__got(&probe, here.poll_frame(), here.lane(), kind,
			   here.block().seen[here.warp].time_ns,
			   here.seen_signal(here.block().word[here.warp]));
	finish_wait(here);
}

/* `kind` is TIMEOUT or MASK. */
template <class Site> OUT_OF_LINE void record_failure(recorder<Site> here, uint8_t kind)
{
	if (!(here.status() & HAS_LANE) || !here.block().failures[here.warp])
		return;

	eptrace_probe probe = here.probe();

	eptrace_probe__keep(
		&probe, here.block().frame, kind, eptrace_now(),
		here.seen_signal(kind == EPTRACE_MASK ? 1 : here.block().word[here.warp]));
	if (kind == EPTRACE_MASK)
		finish_wait(here);
}

} /* namespace eptrace */

#endif
