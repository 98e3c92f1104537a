/*
 * The probes that `eptrace nvcc` pastes into other people's kernels. Each is compiled as a kernel
 * of its own, with a `Site` made from the site file, and only its body is used.
 *
 * One warp of each block finds the ring, counts the call and leaves the result in the block's
 * context. A signal site then costs a read of shared memory, and a record only if its lane is one
 * of those that are recorded.
 */
#include "binding.h"
#include "site.cuh"

extern "C" {
__constant__ eptrace_binding EPTRACE_BINDINGS[EPTRACE_BINDING_CAPACITY];
__device__ uint32_t eptrace_long_waits[EPTRACE_BINDING_CAPACITY];
}

namespace eptrace
{

constexpr uint32_t LONG_WAIT_NS = 200000;
constexpr uint32_t MAX_JITTER_NS = 65536;

/* A warp's status: its lane, its peer and these bits, in one word so that one load fetches it. */
enum : uint32_t {
	LANE_MASK = 0x3fff,
	PEER_SHIFT = 14,
	PEER_MASK = EPTRACE_MAX_RANKS - 1,
	READY = 1U << 26,
	HAS_LANE = 1U << 27,
	RECORDED = 1U << 28,
	POLLING = 1U << 29,
	WAITED = 1U << 30,
	SENDING = 1U << 31, /* over the network, or to a barrier */
};

template <uint32_t Warps> struct context {
	eptrace_record *cells;
	uint64_t call;
	uint64_t cleaned_bank;
	uint32_t first_id;
	uint32_t binding; /* EPTRACE_BINDING_CAPACITY: none */
	uint32_t has_read;
	uint32_t status[Warps];
	/* Of a poll that has failed, or of a network signal that is being sent. */
	uint32_t word[Warps];
	uint64_t address[Warps];
	uint64_t since_ns[Warps];
};

template <class Site> using context_of = context<Site::first_thread_only ? 1 : 32>;

template <class Site> PROBE volatile context_of<Site> &block_context()
{
	uint64_t address;

	asm("mov.u64 %0, eptrace_context;" : "=l"(address));
	return *static_cast<context_of<Site> *>(Site::first_thread_only
							? __cvta_local_to_generic(address)
							: __cvta_shared_to_generic(address));
}

/* What a probe knows of the place where it runs. */
template <class Site> struct recorder {
	const Site site;
	volatile context_of<Site> &block = block_context<Site>();
	const uint32_t warp = Site::first_thread_only ? 0 : site.warp;
	uint32_t status = 0;

	METHOD recorder()
	{
		if (Site::first_thread_only && site.thread != 0)
			return;
		do
			status = block.status[warp];
		while (!status);
	}

	METHOD void set_status(uint32_t bits)
	{
		block.status[warp] = status = bits;
	}

	METHOD bool bound() const
	{
		return status && block.binding < EPTRACE_BINDING_CAPACITY;
	}

	METHOD eptrace_probe probe() const
	{
		eptrace_probe probe = EPTRACE_BINDINGS[block.binding].probe;

		probe.phases = site.phases;
		return probe;
	}

	METHOD eptrace_frame frame() const
	{
		return { block.cells, block.call };
	}

	METHOD uint32_t lane() const
	{
		return status & LANE_MASK;
	}

	METHOD uint32_t peer() const
	{
		return status >> PEER_SHIFT & PEER_MASK;
	}

	METHOD eptrace_signal signal(uint64_t address, uint32_t word, uint8_t flags = 0) const
	{
		flags |= (site.has_peer ? EPTRACE_HAS_PEER : 0) |
			 (status & WAITED ? EPTRACE_WAITED : 0);
		return { address, word, static_cast<uint16_t>(peer()), flags };
	}

	/* The poll that failed last. No network id is as high as the top bit that marks one. */
	METHOD eptrace_signal failed_poll(uint32_t word) const
	{
		uint64_t address = block.address[warp];

		return signal(address << 1 >> 1, word, address >> 63 ? EPTRACE_NETWORK_ID : 0);
	}

	METHOD uint64_t network_id(uint32_t owner, uint32_t slot) const
	{
		return static_cast<uint64_t>(owner) << 32 | (block.first_id + slot);
	}

	METHOD void put_end(bool ended) const
	{
		uint32_t cell =
			site.phases & EPTRACE_SEND ? EPTRACE_CELL_END : EPTRACE_CELL_RECV_END;
		uint8_t kind = Site::op == EPTRACE_DISPATCH ? EPTRACE_DISP_END : EPTRACE_COMB_END;
		const eptrace_record unwritten = {};

		if (ended)
			eptrace_frame__put(frame(), cell, kind, eptrace_now(),
					   { 0, 0, static_cast<uint16_t>(site.phases), 0 });
		else if (block.cells)
			eptrace_store_record(block.cells + cell, &unwritten);
	}

	/* The lanes of a peer share a delay, or the slowest of them would always be slow. */
	METHOD void jitter(uint32_t salt) const
	{
#ifdef EPTRACE_JITTER
		if (!(status & HAS_LANE))
			return;

		uint64_t mixed = EPTRACE_BINDINGS[block.binding].jitter_seed;

		for (uint64_t part : { uint64_t(block.call), uint64_t(peer()), uint64_t(salt) }) {
			mixed = (mixed + part + 1) * 0x9e3779b97f4a7c15ULL;
			mixed ^= mixed >> 32;
		}

		uint64_t until = eptrace_now() + (mixed & 1 ? (mixed >> 1) % MAX_JITTER_NS : 0);

		while (eptrace_now() < until)
			__nanosleep(100);
#endif
	}
};

/* Pasted outside any braces, so that all the other probes see these names. */
template <class Site> PROBE void declare()
{
	if (Site::first_thread_only)
		asm volatile(".local .align 8 .b8 eptrace_context[%0];" ::"n"(sizeof(context<1>)));
	else
		asm volatile(
			".shared .align 8 .b8 eptrace_context[%0];" ::"n"(sizeof(context<32>)));
}

PROBE uint32_t find_binding(uint64_t key)
{
#pragma unroll 1
	for (uint32_t i = 0; i < EPTRACE_BINDING_CAPACITY; i++) {
		if (EPTRACE_BINDINGS[i].key == EPTRACE_KEY_UNUSED)
			break;
		if (EPTRACE_BINDINGS[i].key == key)
			return i;
	}
	return EPTRACE_BINDING_CAPACITY;
}

template <class Site> PROBE uint32_t warp_status(const eptrace_binding &binding, uint32_t warp)
{
	const Site site(warp * 32);
	uint32_t lane = site.lane;

	if (lane >= binding.probe.lanes || lane > LANE_MASK)
		return READY;
	return READY | HAS_LANE | lane | (site.peer & PEER_MASK) << PEER_SHIFT |
	       (site.lane_of_peer <= binding.recorded_lanes - 1 ? RECORDED : 0);
}

/* Run by as many threads as the context has warps; `warp` is the one that this thread sets up. */
template <class Site> PROBE void fill_context(const Site &site, uint32_t warp)
{
	volatile context_of<Site> &block = block_context<Site>();
	uint64_t now = eptrace_now();
	uint32_t index = find_binding(site.key);

	block.binding = index;
	if (index == EPTRACE_BINDING_CAPACITY) {
		block.status[warp] = READY;
		return;
	}

	eptrace_probe probe = EPTRACE_BINDINGS[index].probe;
	uint32_t status = warp_status<Site>(EPTRACE_BINDINGS[index], warp);

	probe.phases = site.phases;
	if (warp == 0) {
		uint64_t polled_bank = site.polled_bank;
		uint64_t cleaned_bank = site.cleaned_bank;
		uint32_t first_id = site.first_id;
		eptrace_frame frame = eptrace_probe__enter(&probe, site.block, site.blocks);

		block.cells = frame.cells;
		block.call = frame.call;
		block.cleaned_bank = cleaned_bank;
		block.first_id = first_id;
		block.has_read = 0;
		if (site.block == 0)
			eptrace_probe__start(&probe, frame, Site::op, now, polled_bank);
	}
	if (!Site::first_thread_only)
		__syncwarp();
	block.status[warp] = status;
}

template <class Site> PROBE void enter()
{
	const Site site;

	if constexpr (Site::first_thread_only) {
		if (site.thread == 0)
			fill_context(site, 0);
	} else {
		bool helps = site.warp == min(site.helper, site.threads / 32 - 1);

		/* Shared memory still holds an earlier launch's context. */
		if (helps)
			block_context<Site>().status[site.thread % 32] = 0;
		__syncthreads();
		if (helps)
			fill_context(site, site.thread % 32);
	}
}

template <class Site> PROBE void end()
{
	const recorder<Site> here;

	if (here.bound()) {
		eptrace_probe probe = here.probe();

		eptrace_probe__end(&probe, here.frame(), Site::op, eptrace_now());
	}
}

/* At each return of a kernel that has no `end` site. */
template <class Site> PROBE void leave()
{
	if (Site().closes)
		end<Site>();
}

template <class Site> PROBE void cleaned()
{
	if (Site().thread % 32 != 0)
		return;

	const recorder<Site> here;

	if (here.bound())
		eptrace_probe__cleaned(here.frame(), eptrace_now(), here.block.cleaned_bank,
				       here.site.cleaned_slots);
}

/* Before a signal's store or a payload's load, whose record follows it. */
template <class Site> PROBE void stamp()
{
	set_stamp(eptrace_now());
}

template <class Site> PROBE void before_signal()
{
#ifdef EPTRACE_JITTER
	recorder<Site>().jitter(EPTRACE_SEND);
#endif
	stamp<Site>();
}

template <class Site>
constexpr uint8_t sent_kind = Site::op == EPTRACE_DISPATCH ? EPTRACE_CNT_SENT : EPTRACE_FLAG_SENT;
template <class Site>
constexpr uint8_t got_kind = Site::op == EPTRACE_DISPATCH ? EPTRACE_CNT_GOT : EPTRACE_FLAG_GOT;

template <class Site> PROBE void record_store(uint8_t kind)
{
	const recorder<Site> here;

	if (here.status & RECORDED)
		eptrace_probe__sent(here.frame(), here.lane(), kind, get_stamp(),
				    here.signal(here.site.address, here.site.word));
}

template <class Site> PROBE void sent()
{
	record_store<Site>(sent_kind<Site>);
}

template <class Site> PROBE void arrived()
{
	record_store<Site>(EPTRACE_BARRIER_ARRIVE);

	recorder<Site> here;

	if (here.status & RECORDED)
		here.set_status(here.status | SENDING);
}

/* Before the branch that takes the network if the peer's slot has no address here. */
template <class Site> PROBE void before_network()
{
	if (Site().address)
		return;

	recorder<Site> here;

	here.jitter(EPTRACE_SEND);
	if (here.status & RECORDED) {
		here.block.since_ns[here.warp] = eptrace_now();
		here.block.word[here.warp] = here.site.network_word;
		here.set_status(here.status | SENDING);
	}
}

/* Where the two ways meet again: a put that crashed has not been sent. */
template <class Site> PROBE void network_sent()
{
	recorder<Site> here;

	if (!(here.status & SENDING))
		return;
	here.set_status(here.status & ~SENDING);
	eptrace_probe__sent(here.frame(), here.lane(), sent_kind<Site>,
			    here.block.since_ns[here.warp],
			    here.signal(here.network_id(here.peer(), here.site.sent_slot),
					here.block.word[here.warp], EPTRACE_NETWORK_ID));
}

/*
 * Finding the last block to end would cost every launch a round trip to memory. So one thread
 * writes the END, a long wait in another block keeps taking it back, and the last of those waits
 * writes it again.
 */
template <class Site> PROBE void finish_long_wait(recorder<Site> &here)
{
	if (!Site::has_end_site && (here.status & WAITED) &&
	    atomicSub(&eptrace_long_waits[here.block.binding], 1) == 1)
		here.put_end(true);
	here.set_status(here.status & ~(POLLING | WAITED));
}

template <class Site> PROBE void report_long_wait(recorder<Site> &here, uint64_t now, uint32_t word)
{
	eptrace_probe probe = here.probe();

	if (!(here.status & WAITED)) {
		eptrace_probe__waiting(&probe, here.frame(), here.lane(), now,
				       here.failed_poll(word));
		if (!Site::has_end_site)
			atomicAdd(&eptrace_long_waits[here.block.binding], 1);
		here.set_status(here.status | WAITED);
	} else if (word != here.block.word[here.warp]) {
		/* A barrier's word tells how many are still missing. It is the same wait. */
		eptrace_probe__waiting(&probe, here.frame(), here.lane(), now,
				       here.failed_poll(word));
		eptrace_add32(&probe.progress->open_waits, UINT32_MAX);
	}
	here.block.word[here.warp] = word;
	if (!Site::has_end_site)
		here.put_end(false);
}

/* After each load of a poll. `address` is called only where the slot has to be named. */
template <class Site, class Address>
PROBE void polled(bool accepted, uint8_t kind, uint32_t word, uint8_t flags, Address address)
{
	recorder<Site> here;

	if (accepted) {
		if (here.status & (RECORDED | WAITED)) {
			eptrace_probe probe = here.probe();

			eptrace_probe__got(&probe, here.frame(), here.lane(), kind, eptrace_now(),
					   here.signal(address(here), word, flags));
			if (here.status & WAITED)
				finish_long_wait(here);
		}
		here.jitter(EPTRACE_RECV);
	} else if (here.status & HAS_LANE) {
		uint64_t now = eptrace_now();

		if (!(here.status & POLLING)) {
			here.block.address[here.warp] = address(here) | uint64_t(flags != 0) << 63;
			here.block.word[here.warp] = word;
			here.block.since_ns[here.warp] = now;
			here.set_status(here.status | POLLING);
		} else if (now - here.block.since_ns[here.warp] > LONG_WAIT_NS) {
			here.block.since_ns[here.warp] = now;
			report_long_wait(here, now, word);
		}
	}
}

template <class Site> PROBE void got()
{
	const Site site;

	polled<Site>(site.word != site.compared, got_kind<Site>, site.word, 0,
		     [](const recorder<Site> &here) { return here.site.address; });
}

/* A network signal may count on from an offset, which is what its poll compares it with. */
template <class Site> PROBE void network_got()
{
	const Site site;

	polled<Site>(site.word != site.compared, got_kind<Site>, site.word - site.compared,
		     EPTRACE_NETWORK_ID, [](const recorder<Site> &here) {
			     return here.network_id(here.site.rank, here.site.polled_slot);
		     });
}

/* Every block may poll a barrier's one word. The block that arrived speaks for them. */
template <class Site> PROBE void passed()
{
	const Site site;

	if (!(recorder<Site>().status & SENDING))
		return;
	polled<Site>(site.word == site.compared, EPTRACE_BARRIER_PASS, site.word, 0,
		     [](const recorder<Site> &here) { return here.site.address; });
}

template <class Site> PROBE void read_begun()
{
	if (Site().block >= EPTRACE_READERS)
		return;

	const recorder<Site> here;

	if (here.bound() && !here.block.has_read &&
	    !atomicExch(const_cast<uint32_t *>(&here.block.has_read), 1))
		eptrace_probe__read_begin(here.frame(), here.site.block, here.site.block,
					  get_stamp(), 0);
}

template <class Site> PROBE void timed_out()
{
	const recorder<Site> here;

	if (here.status & POLLING) {
		eptrace_probe probe = here.probe();

		eptrace_probe__keep(&probe, here.frame(), EPTRACE_TIMEOUT, eptrace_now(),
				    here.failed_poll(here.block.word[here.warp]));
	}
}

template <class Site> PROBE void masked()
{
	recorder<Site> here;

	if (here.status & POLLING) {
		eptrace_probe probe = here.probe();

		eptrace_probe__keep(&probe, here.frame(), EPTRACE_MASK, eptrace_now(),
				    here.failed_poll(1));
		finish_long_wait(here);
	}
}

} /* namespace eptrace */
