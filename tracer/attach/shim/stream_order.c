#include "tracer/attach/shim/stream_order.h"

#include "base/intern.h"
#include "tracer/attach/shim/driver.h"
#include "tracer/attach/shim/streams.h"

#include <pthread.h>
#include <sys/param.h>

#define ANY_LAUNCH UINT64_MAX

enum { RECENT_EVENTS = 4096 };

/* A stream, with the newest launch that comes before it. */
struct behind {
	const void *handle;
	uint64_t launch;
};

/* A wait for an event that has lost its entry is not recorded, and comes after every launch. */
struct recorded_event {
	const void *handle;
	uint64_t launch;
	struct place place;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct intern streams = { sizeof(struct behind), sizeof(void *), .count = 0 };
static struct recorded_event events[RECENT_EVENTS];
static _Atomic uint64_t launch_count;

static uint64_t *newest_before(const void *stream)
{
	static uint64_t without_memory;
	int number = intern__add(&streams, (const void *)&stream);

	without_memory = launch_count;
	return number < 0 ? &without_memory
			  : &((struct behind *)intern__at(&streams, (uint32_t)number))->launch;
}

bool stream_order__launch(struct ordered_launch *last, void *stream, uint64_t capture)
{
	const struct ordered_launch before = *last;
	/* By the next launch the stream may be capturing, or gone. */
	const bool is_blocking = !capture && driver__is_blocking(stream);

	pthread_mutex_lock(&lock);

	uint64_t *newest = newest_before(stream);
	bool has_waited = *newest >= before.number;

	*last = (struct ordered_launch){ *newest = ++launch_count, stream, capture, is_blocking };
	pthread_mutex_unlock(&lock);
	return has_waited || capture != before.capture ||
	       (stream == STREAM_LEGACY && before.is_blocking) ||
	       (before.stream == STREAM_LEGACY && is_blocking);
}

static struct recorded_event *entry_of(const void *event)
{
	return &events[((uintptr_t)event * 0x9e3779b97f4a7c15ULL >> 40) % RECENT_EVENTS];
}

void stream_order__record_event(const void *event, void *stream)
{
	struct recorded_event recorded = { event, .launch = ANY_LAUNCH };

	if (process && !driver__is_capturing(stream))
		recorded.place = streams__newest(stream);
	pthread_mutex_lock(&lock);
	if (launch_count)
		recorded.launch = *newest_before(stream);
	*entry_of(event) = recorded;
	pthread_mutex_unlock(&lock);
}

void stream_order__wait_for_event(void *stream, const void *event)
{
	struct recorded_event awaited = { event, .launch = ANY_LAUNCH };

	pthread_mutex_lock(&lock);
	if (event && entry_of(event)->handle == event)
		awaited = *entry_of(event);
	if (launch_count) {
		uint64_t *newest = newest_before(stream);

		*newest = MAX(*newest, MIN(awaited.launch, launch_count));
	}
	pthread_mutex_unlock(&lock);
	streams__wait_for(stream, &awaited.place);
}
