/* The CPU's side of threads.h. */
#ifndef LIB_KERNEL_THREADS_CPU_H
#define LIB_KERNEL_THREADS_CPU_H

#include <sched.h>
#include <stdio.h>
#include <time.h>

#define KERNEL_FUNCTION static inline
#define RARE_FUNCTION static inline
#define UNROLLED
#define ROLLED
#define PROTOCOL(args, function) (args)->protocol->function

#define CONTROL_LANES 1U
#define TEAM_MEMBERS 1U
#define BLOCK_TEAMS 1U

#define records_are_due(waited_ns) true
#define is_control() true
#define control_lane() 0U
#define control_sync() ((void)0)
#define control_any(value) (value)
#define is_worker() true
#define worker_index() 0U
#define worker_count() 1U
#define speaks_for_worker() true
#define worker_sync() ((void)0)
#define team_in_block() 0U
#define team_index() 0U
#define team_count() 1U
#define team_member() 0U
#define team_sync() ((void)0)

#define acquire_from_peer(word) __atomic_load_n(word, __ATOMIC_ACQUIRE)
#define release_to_peer(word, value) __atomic_store_n(word, value, __ATOMIC_RELEASE)
#define acquire_in_launch(word) (*(word))
#define release_in_launch(word, value) (*(word) = (value))
#define arrive_in_launch(counter) (++*(counter))
#define take_next(counter) ((*(counter))++)
#define prefetch_row(row, bytes) ((void)0)
#define abort_launch(error) (error)
#define COMPLAIN(...) ((void)fprintf(stderr, __VA_ARGS__))

/* Ranks may outnumber cores, and the awaited one needs a core to get on. */
static inline void relax(uint64_t waited_ns)
{
	enum { YIELD_UNTIL_NS = 100000, LONGEST_NAP_NS = 1000000 };
	uint64_t nap_ns = waited_ns / 4;
	struct timespec nap = { .tv_nsec =
					nap_ns < LONGEST_NAP_NS ? (long)nap_ns : LONGEST_NAP_NS };

	if (waited_ns < YIELD_UNTIL_NS)
		sched_yield();
	else
		nanosleep(&nap, NULL);
}

#endif
