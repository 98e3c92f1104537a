/* The signalling of a tiny EP library that knows nothing of eptrace. toy.sites describes it. */
#ifndef TESTS_PTX_TOY_CUH
#define TESTS_PTX_TOY_CUH

#include <cstdint>
#include <cstdio>

#define INLINED static __device__ __forceinline__

namespace toy
{

enum { RANKS = 2, LANES_A_PEER = 2, LANES = RANKS * LANES_A_PEER, SEND = 1, RECV = 2 };

/* Network signals have the ids from FIRST_ID on, and never go back to zero. */
enum { FIRST_ID = 40 };

struct memory {
	uint32_t slots[2][LANES];
	unsigned long long signals[2 * LANES];
	unsigned long long signals_seen[2 * LANES];
	uint32_t payload;
	uint32_t masked;
	uint32_t barrier;
};

struct arguments {
	memory *own;
	memory *all;
	uint32_t rank;
	uint32_t bank;
	uint32_t phases;
	uint32_t count;
	uint32_t over_network;
	uint32_t masking;
	uint64_t timeout_cycles;
};

INLINED void clean(uint32_t *slots)
{
	if (threadIdx.x < LANES)
		slots[threadIdx.x] = 0;
}

INLINED void send(const arguments &call, uint32_t *slot, uint32_t peer, uint32_t index)
{
	if (!slot)
		atomicAdd(&call.all[peer].signals[call.bank * LANES + index], call.count + 1);
	else
		asm volatile("st.release.sys.global.u32 [%0], %1;" ::"l"(slot), "r"(~call.count));
}

INLINED bool has_signal(const arguments &call, uint32_t id)
{
	unsigned long long seen = call.own->signals_seen[id];
	unsigned long long sum;

	asm volatile("ld.acquire.sys.global.u64 %0, [%1];"
		     : "=l"(sum)
		     : "l"(&call.own->signals[id]));
	if (sum == seen)
		return false;
	call.own->signals_seen[id] = sum;
	return true;
}

INLINED bool has_word(const uint32_t *slot)
{
	uint32_t word;

	asm volatile("ld.acquire.sys.global.u32 %0, [%1];" : "=r"(word) : "l"(slot));
	return word != 0;
}

INLINED void wait(const arguments &call, uint32_t lane, bool networked)
{
	uint64_t start = clock64();

	while (networked ? !has_signal(call, call.bank * LANES + lane)
			 : !has_word(&call.own->slots[call.bank][lane])) {
		if (clock64() - start > call.timeout_cycles) {
			printf("toy: lane %u timed out\n", lane);
			if (!call.masking)
				__trap();
			atomicExch(&call.own->masked, 1);
			return;
		}
	}
}

INLINED uint32_t read_payload(const arguments &call)
{
	uint32_t payload;

	asm volatile("ld.volatile.global.u32 %0, [%1];" : "=r"(payload) : "l"(&call.own->payload));
	return payload;
}

/* A warp serves a lane. Block 0 reads the payload without waiting for the other blocks' polls. */
template <bool Combine> __global__ void exchange(const __grid_constant__ arguments call)
{
	uint32_t lane = (blockIdx.x * blockDim.x + threadIdx.x) / 32;
	uint32_t peer = lane / LANES_A_PEER;
	uint32_t index = call.rank * LANES_A_PEER + lane % LANES_A_PEER;
	bool networked = call.over_network && peer != call.rank;

	if (lane == 0 && (call.phases & SEND)) {
		clean(call.own->slots[call.bank ^ 1]);
		__syncwarp();
	}
	if (!Combine)
		__syncthreads();
	if (lane >= LANES || threadIdx.x % 32 != 0)
		return;
	if (call.phases & SEND) {
		uint32_t *slot = networked ? nullptr : &call.all[peer].slots[call.bank][index];

		/* As with a pointer that a library looks up, only the test tells what it is. */
		asm("" : "+l"(slot));
		send(call, slot, peer, index);
	}
	if (call.phases & RECV) {
		wait(call, lane, networked);
		if (!Combine)
			atomicAdd(&call.own->payload, 1);
		else if (lane == 0)
			read_payload(call);
	}
}

/* Takes its arguments one by one, as older libraries do. */
template <int = 0> __global__ void meet(memory *own, uint32_t *word, uint32_t expected)
{
	uint32_t seen;

	if (threadIdx.x != 0)
		return;
	asm volatile("red.release.sys.global.add.u32 [%0], 1;" ::"l"(word));
	/* NOLINTNEXTLINE(bugprone-infinite-loop): the assembly writes `seen` */
	do
		asm volatile("ld.relaxed.sys.global.u32 %0, [%1];" : "=r"(seen) : "l"(word));
	while (seen != expected);
	atomicExch(&own->payload, seen);
}

} /* namespace toy */

#endif
