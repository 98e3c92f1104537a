/* The GPU's side of threads.h. */
#ifndef LIB_KERNEL_THREADS_CUDA_H
#define LIB_KERNEL_THREADS_CUDA_H

#include <cuda/atomic>

#define KERNEL_FUNCTION static __device__ __forceinline__
#define RARE_FUNCTION static __device__ __attribute__((noinline))
#define UNROLLED _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")
#define PROTOCOL(args, function) protocol__##function

#define CONTROL_LANES 32U
#define TEAM_MEMBERS TEAM_THREADS
#define BLOCK_TEAMS (BLOCK_THREADS / TEAM_THREADS)

/* A fence waits for the stores before it, so records stay in the block while a poll is young. */
KERNEL_FUNCTION bool records_are_due(uint64_t waited_ns)
{
	constexpr uint64_t longest_delay_ns = 8000;

	return waited_ns > longest_delay_ns;
}

KERNEL_FUNCTION bool is_control(void)
{
	return blockIdx.x == 0;
}

KERNEL_FUNCTION uint32_t control_lane(void)
{
	return threadIdx.x;
}

KERNEL_FUNCTION void control_sync(void)
{
	__syncwarp();
}

KERNEL_FUNCTION bool control_any(bool value)
{
	return __any_sync(UINT32_MAX, value);
}

KERNEL_FUNCTION bool is_worker(void)
{
	return blockIdx.x != 0;
}

KERNEL_FUNCTION uint32_t worker_index(void)
{
	return blockIdx.x - 1;
}

KERNEL_FUNCTION uint32_t worker_count(void)
{
	return gridDim.x - 1;
}

/* One thread of each worker, in the team that is the last to be given work. */
KERNEL_FUNCTION bool speaks_for_worker(void)
{
	return threadIdx.x == BLOCK_THREADS - 1;
}

KERNEL_FUNCTION void worker_sync(void)
{
	__syncthreads();
}

KERNEL_FUNCTION uint32_t team_in_block(void)
{
	return threadIdx.x / TEAM_THREADS;
}

/* Neighbouring teams are in different blocks, which spreads a few rows over the whole GPU. */
KERNEL_FUNCTION uint32_t team_index(void)
{
	return team_in_block() * worker_count() + worker_index();
}

KERNEL_FUNCTION uint32_t team_count(void)
{
	return BLOCK_TEAMS * worker_count();
}

KERNEL_FUNCTION uint32_t team_member(void)
{
	return threadIdx.x % TEAM_THREADS;
}

KERNEL_FUNCTION void team_sync(void)
{
	asm volatile("barrier.sync %0, %1;" ::"r"(team_in_block() + 1), "n"(TEAM_THREADS)
		     : "memory");
}

/* The word is shared with other ranks or with the host. */
KERNEL_FUNCTION uint32_t acquire_from_peer(uint32_t *word)
{
	return cuda::atomic_ref<uint32_t, cuda::thread_scope_system>(*word).load(
		cuda::memory_order_acquire);
}

KERNEL_FUNCTION void release_to_peer(uint32_t *word, uint32_t value)
{
	cuda::atomic_ref<uint32_t, cuda::thread_scope_system>(*word).store(
		value, cuda::memory_order_release);
}

/* The word is shared within the launch. */
KERNEL_FUNCTION uint32_t acquire_in_launch(uint32_t *word)
{
	return cuda::atomic_ref<uint32_t, cuda::thread_scope_device>(*word).load(
		cuda::memory_order_acquire);
}

KERNEL_FUNCTION void release_in_launch(uint32_t *word, uint32_t value)
{
	cuda::atomic_ref<uint32_t, cuda::thread_scope_device>(*word).store(
		value, cuda::memory_order_release);
}

KERNEL_FUNCTION void arrive_in_launch(uint32_t *counter)
{
	asm volatile("red.release.gpu.add.u32 [%0], 1;" ::"l"(counter) : "memory");
}

KERNEL_FUNCTION uint32_t take_next(uint32_t *counter)
{
	return atomicAdd(counter, 1);
}

/* Lets the row travel while the team works out where it goes. */
KERNEL_FUNCTION void prefetch_row(const char *row, uint32_t bytes)
{
	constexpr uint32_t sector_bytes = 32;

	if (team_member() * sector_bytes < bytes)
		asm volatile("prefetch.global.L1 [%0];" ::"l"(row + team_member() * sector_bytes));
}

/* A GPU has nothing better to do than spin. */
KERNEL_FUNCTION void relax(uint64_t)
{
}

/* Does not return: the process gets CUDA error 719. */
KERNEL_FUNCTION int abort_launch(int error)
{
	__trap();
	return error;
}

#define COMPLAIN(...) printf(__VA_ARGS__)

#endif
