/* Ids for runs and rings. */
#ifndef TRACER_RING_RANDOM_ID_H
#define TRACER_RING_RANDOM_ID_H

#include <eptrace/ordering.h>

#include <sys/random.h>
#include <unistd.h>

static inline uint64_t random_id(void)
{
	uint64_t id;

	if (getrandom(&id, sizeof(id), GRND_NONBLOCK) != sizeof(id))
		id = eptrace_now() * 0x9e3779b97f4a7c15ULL + (uint64_t)getpid();
	return id;
}

#endif
