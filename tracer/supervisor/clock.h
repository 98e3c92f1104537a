/* The clock for durations. What goes into a dump is stamped with eptrace_now() instead. */
#ifndef TRACER_SUPERVISOR_CLOCK_H
#define TRACER_SUPERVISOR_CLOCK_H

#include <stdint.h>
#include <time.h>

#define MILLISECOND 1000000ULL
#define SECOND (1000 * MILLISECOND)

static inline uint64_t clock__now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * SECOND + now.tv_nsec;
}

/* As poll() takes it; 0 once the deadline has passed. */
static inline int clock__ms_until(uint64_t deadline)
{
	uint64_t now = clock__now();

	return now < deadline ? (int)((deadline - now) / MILLISECOND) + 1 : 0;
}

static inline void clock__sleep(uint64_t ns)
{
	nanosleep(&(struct timespec){ (time_t)(ns / SECOND), (long)(ns % SECOND) }, NULL);
}

#endif
