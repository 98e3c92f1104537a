#include "tracer/attach/shim/stream_order.h"

#include "base/intern.h"
#include "tracer/attach/shim/driver.h"

#include <pthread.h>
#include <sys/param.h>

enum { RECENT_EVENTS = 1021 };

/* A stream or an event, with the newest launch that comes before it. */
struct behind {
	const void *handle;
	uint64_t launch;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct intern streams = { sizeof(struct behind), sizeof(void *), .count = 0 };
static struct behind events[RECENT_EVENTS];
static _Atomic uint64_t launch_count;

static uint64_t *newest_before(const void *stream)
{
	static uint64_t without_memory;
	int number = intern__add(&streams, (const void *)&stream);

	without_memory = launch_count;
	return number < 0 ? &without_memory
			  : &((struct behind *)intern__at(&streams, (uint32_t)number))->launch;
}

static bool waits_for_legacy_stream(void *stream)
{
	unsigned flags = 0;

	return cuda->cuStreamGetFlags(stream, &flags) || !(flags & CUDA_STREAM_NON_BLOCKING);
}

bool stream_order__launch(struct ordered_launch *last, void *stream, uint64_t capture)
{
	const struct ordered_launch before = *last;

	pthread_mutex_lock(&lock);

	uint64_t *newest = newest_before(stream);
	bool has_waited = *newest >= before.number;

	*last = (struct ordered_launch){ *newest = ++launch_count, stream, capture };
	pthread_mutex_unlock(&lock);
	if (has_waited || capture != before.capture)
		return true;
	return !capture && (stream == STREAM_LEGACY ? waits_for_legacy_stream(before.stream)
			    : before.stream == STREAM_LEGACY ? waits_for_legacy_stream(stream)
							     : false);
}

void stream_order__record_event(const void *event, const void *stream)
{
	if (!launch_count)
		return;
	pthread_mutex_lock(&lock);
	events[(uintptr_t)event % RECENT_EVENTS] = (struct behind){ event, *newest_before(stream) };
	pthread_mutex_unlock(&lock);
}

void stream_order__wait_for_event(const void *stream, const void *event)
{
	if (!launch_count)
		return;
	pthread_mutex_lock(&lock);

	const struct behind *awaited = &events[(uintptr_t)event % RECENT_EVENTS];
	uint64_t *newest = newest_before(stream);

	*newest = MAX(*newest, awaited->handle == event ? awaited->launch : launch_count);
	pthread_mutex_unlock(&lock);
}
