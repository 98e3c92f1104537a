/*
 * The probes that `eptrace nvcc` pastes into other people's kernels. Each is compiled as a kernel
 * of its own, with a `Site` made from the site file, and only its body is used.
 *
 * An idle warp of each block finds the ring, counts the call and fills in the block's context. A
 * barrier that the kernel has anyway hands that to the other warps. A signal site then costs a read
 * of shared memory, and a record only if its lane is one of those that are recorded.
 */
#include "context.cuh"
#include "first_block.cuh"
#include "first_warp.cuh"
#include "long_waits.cuh"
#include "start_only.cuh"

namespace eptrace
{

template <class Site>
constexpr uint8_t sent_kind = Site::op == EPTRACE_DISPATCH ? EPTRACE_CNT_SENT : EPTRACE_FLAG_SENT;
template <class Site>
constexpr uint8_t got_kind = Site::op == EPTRACE_DISPATCH ? EPTRACE_CNT_GOT : EPTRACE_FLAG_GOT;

template <class Site> PROBE recorder<Site> recorder_of(uint32_t warp = threadIdx.x / 32)
{
	uint32_t address;

	asm("mov.u32 %0, eptrace_context;" : "=r"(address));
	return { address, Site::first_thread_only ? 0 : warp };
}

template <class Site> PROBE bool has_context()
{
	return !Site::first_thread_only || threadIdx.x == 0;
}

template <class Site> PROBE void jitter(eptrace_phase phase)
{
#ifdef EPTRACE_JITTER
	delay(recorder_of<Site>(), phase);
#endif
}

/* Pasted outside any braces, so that all the other probes see the name. */
template <class Site> PROBE void declare()
{
	if (Site::first_thread_only)
		asm volatile(".local .align 16 .b8 eptrace_context[%0];" ::"n"(sizeof(context<1>)));
	else
		asm volatile(
			".shared .align 16 .b8 eptrace_context[%0];" ::"n"(sizeof(context<32>)));
}

template <class Site> PROBE void enter()
{
	/* After a call that only some threads might make, ptxas gives up its uniform registers. */
	if (__any_sync(UINT32_MAX, Site().warp == Site().helper))
		fill_context(recorder_of<Site>(threadIdx.x % 32), kernel_arguments());
	if (!Site::first_thread_only && !(Site::has_synced_site && (Site().phases & EPTRACE_SEND)))
		__syncthreads();
}

/* May come before the context is filled, so the record waits for the `synced` site. */
template <class Site> PROBE void cleaned()
{
	const recorder<Site> here = recorder_of<Site>();

	if (!has_context<Site>())
		return;
	here.block().cleaned_ns = eptrace_now();
	if constexpr (!Site::has_synced_site)
		if (threadIdx.x % 32 == 0)
			record_clean(here);
}

template <class Site> PROBE void synced()
{
	if constexpr (Site::has_cleaned_site)
		if (blockIdx.x == 0 && threadIdx.x == Site(kernel_arguments(), 0).helper * 32)
			record_clean(recorder_of<Site>(0));
}

template <class Site> PROBE void before_signal()
{
	if (has_context<Site>())
		jitter<Site>(EPTRACE_SEND);
	set_stamp(eptrace_now());
}

template <class Site> PROBE void record_store(uint8_t kind)
{
	const recorder<Site> here = recorder_of<Site>();

	if (has_context<Site>() && (here.status() & RECORDED))
		eptrace_probe__sent(here.block().frame, here.lane(), kind, get_stamp(),
				    here.signal(site_address(), site_word()));
}

template <class Site> PROBE void sent()
{
	record_store<Site>(sent_kind<Site>);
}

template <class Site> PROBE void arrived()
{
	record_store<Site>(EPTRACE_BARRIER_ARRIVE);
	if (has_context<Site>())
		recorder_of<Site>().status() |= SENDING;
}

/* Before the branch that takes the network if the peer's slot has no address here. */
template <class Site> PROBE void before_network()
{
	if (!site_address() && has_context<Site>()) {
		jitter<Site>(EPTRACE_SEND);
		note_network_send(recorder_of<Site>(), site_word());
	}
}

/* Where the two ways meet again: a put that crashed has not been sent. */
template <class Site> PROBE void network_sent()
{
	if (has_context<Site>() && (recorder_of<Site>().status() & SENDING))
		record_network_send(recorder_of<Site>(), sent_kind<Site>);
}

template <class Site> PROBE void record_accepted(uint8_t kind)
{
	const recorder<Site> here = recorder_of<Site>();
	const uint64_t time_ns = here.block().seen[here.warp].time_ns;
	eptrace_probe probe = {};

	probe.lanes = here.block().lanes;
	if (time_ns && (here.status() & WAITED))
		record_long_poll(here, kind);
	else if (time_ns && (here.status() & RECORDED))
		eptrace_probe__got(&probe, here.block().frame, here.lane(), kind, time_ns,
				   here.seen_signal(here.block().word[here.warp], false));
	jitter<Site>(EPTRACE_RECV);
}

/* After each load of a poll. One that succeeds waits for nothing here if it is recorded later. */
template <class Site>
PROBE void loaded(bool accepted, uint8_t kind, uint64_t address, uint32_t word)
{
	const recorder<Site> here = recorder_of<Site>();

	if (!has_context<Site>())
		return;
	here.see(accepted ? eptrace_now() : 0, address, word);
	if (!accepted && ++here.block().failures[here.warp] % LOADS_A_LONG_WAIT == 0)
		record_long_wait(here);
	if (accepted && !Site::has_polled_site)
		record_accepted<Site>(kind);
}

template <class Site> PROBE void got()
{
	loaded<Site>(site_word() != site_compared(), got_kind<Site>, site_address(), site_word());
}

template <class Site> PROBE void got_nonzero()
{
	loaded<Site>(site_word() != 0, got_kind<Site>, site_address(), site_word());
}

/* A network signal may count on from an offset, which is what its poll compares it with. */
template <class Site> PROBE void network_got()
{
	if (has_context<Site>())
		loaded<Site>(site_word() != site_compared(), got_kind<Site>,
			     polled_network_id(recorder_of<Site>()), site_word() - site_compared());
}

template <class Site> PROBE void polled()
{
	if (has_context<Site>())
		record_accepted<Site>(got_kind<Site>);
}

/* Every block may poll a barrier's one word. The block that arrived speaks for them. */
template <class Site> PROBE void passed()
{
	if (has_context<Site>() && (recorder_of<Site>().status() & SENDING))
		loaded<Site>(site_word() == site_compared(), EPTRACE_BARRIER_PASS, site_address(),
			     site_word());
}

template <class Site> PROBE void read_begun()
{
	if (blockIdx.x < EPTRACE_READERS && Site().reads && has_context<Site>())
		record_read(recorder_of<Site>(0), eptrace_now());
}

template <class Site> PROBE void timed_out()
{
	if (has_context<Site>())
		record_failure(recorder_of<Site>(), EPTRACE_TIMEOUT);
}

template <class Site> PROBE void masked()
{
	if (has_context<Site>())
		record_failure(recorder_of<Site>(), EPTRACE_MASK);
}

template <class Site> PROBE void end()
{
	if (has_context<Site>())
		record_end(recorder_of<Site>(0));
	/* The site may match twice in a row, and a launch must count once. */
	if (Site::first_thread_only && has_context<Site>())
		recorder_of<Site>(0).block().binding = NO_BINDING;
}

/* At each return of a kernel that has no `end` site. */
template <class Site> PROBE void leave()
{
	if (Site().closes)
		end<Site>();
}

} /* namespace eptrace */

/* These build on the above. */
#include "by_address.cuh"
