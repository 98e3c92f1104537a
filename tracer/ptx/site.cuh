/* What the `let` lines of a site file may use, and the values of those that it leaves out. */
#ifndef TRACER_PTX_SITE_CUH
#define TRACER_PTX_SITE_CUH

#include <eptrace/format.h>

#include <initializer_list>

#define METHOD __device__ __forceinline__
#define PROBE static METHOD

/* By their offset in the kernel's arguments, which lie as they would in a struct. */
#define arg8(offset) (arg32((offset) & ~3) >> (offset) % 4 * 8 & 0xff)
#define arg32(offset) eptrace::argument32(arguments + (offset))
#define arg64(offset) eptrace::argument64(arguments + (offset))

namespace eptrace
{

PROBE uint32_t argument32(uint32_t address)
{
	uint32_t value;

	asm("ld.param::entry.u32 %0, [%1];" : "=r"(value) : "r"(address));
	return value;
}

PROBE uint64_t argument64(uint32_t address)
{
	uint64_t value;

	asm("ld.param::entry.u64 %0, [%1];" : "=l"(value) : "r"(address));
	return value;
}

/* The wrapper gives the eptrace_ names below their meaning, and only in the kernel's own body. */
PROBE uint32_t kernel_arguments()
{
	uint32_t address;

	asm("mov.b32 %0, eptrace_arguments;" : "=r"(address));
	return address;
}

PROBE uint64_t site_address()
{
	uint64_t value;

	asm("mov.b64 %0, %%eptrace_address;" : "=l"(value));
	return value;
}

PROBE uint32_t site_word()
{
	uint32_t value;

	asm("mov.b32 %0, %%eptrace_word;" : "=r"(value));
	return value;
}

PROBE uint32_t site_compared()
{
	uint32_t value;

	asm("mov.b32 %0, %%eptrace_compared;" : "=r"(value));
	return value;
}

PROBE void set_stamp(uint64_t time_ns)
{
	asm volatile("mov.b64 %%eptrace_stamp, %0;" ::"l"(time_ns));
}

PROBE uint64_t get_stamp()
{
	uint64_t value;

	asm("mov.b64 %0, %%eptrace_stamp;" : "=l"(value));
	return value;
}

/* Gives a `let` its type. */
template <class Value> __device__ Value by_value(Value value);

/* The compiler drops whatever a probe does not use. */
struct site_defaults {
	const uint32_t arguments;
	const uint32_t thread;
	const uint32_t word;
	const uint64_t address;
	const uint32_t last_sent;
	const uint32_t own_rank;
	const uint32_t warp = thread / 32;
	const uint32_t threads = blockDim.x;
	const uint32_t block = blockIdx.x;
	const uint32_t blocks = gridDim.x;

	const uint32_t phases = EPTRACE_BOTH_PHASES;
	const uint32_t lane = 0;
	const uint32_t peer = 0;
	const uint32_t lane_of_peer = 0;
	const uint64_t polled_bank = 0;
	const uint64_t cleaned_bank = 0;
	const uint32_t first_id = 0;
	const uint32_t teams = 1;
	const uint32_t team = 0;
	const uint32_t helper = 0;
	const bool reads = thread == 0;
	const bool closes = block == 0 && thread == 0;

	METHOD explicit site_defaults(uint32_t arguments_address = kernel_arguments(),
				      uint32_t thread_index = threadIdx.x, uint32_t direct_word = 0,
				      uint64_t slot_address = 0, uint32_t sent = 0,
				      uint32_t ring_rank = 0)
	    : arguments(arguments_address), thread(thread_index), word(direct_word),
	      address(slot_address), last_sent(sent), own_rank(ring_rank)
	{
	}

	/* A fifth of the instructions of a / b, and exact while a is below a million. */
	PROBE uint32_t quotient(uint32_t a, uint32_t b)
	{
		float reciprocal;

		asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(reciprocal) : "f"(static_cast<float>(b)));
		return static_cast<uint32_t>((static_cast<float>(a) + 0.5F) * reciprocal);
	}

	/* Only the host knows. */
	PROBE uint64_t memory_id(uint64_t)
	{
		return 0;
	}

	PROBE uint32_t load32(uint64_t global_address)
	{
		return *static_cast<const uint32_t *>(__cvta_global_to_generic(global_address));
	}

	PROBE uint64_t load64(uint64_t global_address)
	{
		return *static_cast<const uint64_t *>(__cvta_global_to_generic(global_address));
	}
};

} /* namespace eptrace */

#endif
