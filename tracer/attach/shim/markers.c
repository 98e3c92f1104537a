#include "tracer/attach/shim/markers.h"

#include "tracer/attach/shim/driver.h"

#include <stdatomic.h>
#include <stdlib.h>

/* More than a stream can hold, so the marker behind a launch that hangs is never used again. */
enum { MARKER_COUNT = 2048 };

struct marker {
	void *event;
	_Atomic uint64_t launches;
};

struct markers {
	void *context;
	uint64_t context_id;
	_Atomic uint64_t posted;
	uint64_t passed;
	uint64_t ended;
	struct marker ring[MARKER_COUNT];
};

/* cudaDeviceReset() takes the events with it, and leaves the context's handle as it was. */
static bool have_events(const struct markers *markers)
{
	uint64_t id = 0;
	int result = driver__context_id(markers->context, &id);

	return result ? result != DRIVER_CONTEXT_DESTROYED && result != DRIVER_INVALID_CONTEXT
		      : id == markers->context_id;
}

struct markers *markers__new(void)
{
	struct markers *markers = calloc(1, sizeof(*markers));

	if (!markers)
		return NULL;
	markers->context = driver__current_context();
	driver__context_id(markers->context, &markers->context_id);
	for (size_t i = 0; i < MARKER_COUNT; i++) {
		if (driver__create_event(&markers->ring[i].event)) {
			markers__free(markers);
			return NULL;
		}
	}
	return markers;
}

void markers__free(struct markers *markers)
{
	if (markers && have_events(markers)) {
		for (size_t i = 0; i < MARKER_COUNT && markers->ring[i].event; i++)
			driver__destroy_event(markers->ring[i].event);
	}
	free(markers);
}

void markers__post(struct markers *markers, void *stream, uint64_t launches)
{
	uint64_t posted = atomic_load_explicit(&markers->posted, memory_order_relaxed);
	struct marker *marker = &markers->ring[posted % MARKER_COUNT];

	/* A poll must not pair the new count with what the event marked before. */
	driver__record_event(marker->event, stream);
	atomic_store_explicit(&marker->launches, launches, memory_order_release);
	atomic_store_explicit(&markers->posted, posted + 1, memory_order_release);
}

/* A group's launches end in order, so this bisects. It starts at the newest, which mostly has. */
int markers__poll(struct markers *markers, uint64_t *ended)
{
	uint64_t pending = markers->posted;
	int result = 0;

	/* What was launched in a context that is gone hangs no more. */
	if (pending && !have_events(markers)) {
		*ended = markers->ring[(pending - 1) % MARKER_COUNT].launches;
		return 0;
	}
	/* An event that has long passed still returns the context's sticky error. */
	if (pending && markers->passed == pending)
		markers->passed--;
	if (pending - markers->passed > MARKER_COUNT)
		markers->passed = pending - MARKER_COUNT;
	for (uint64_t next = pending - 1; markers->passed < pending && !result;
	     next = markers->passed + (pending - markers->passed) / 2) {
		struct marker *marker = &markers->ring[next % MARKER_COUNT];
		uint64_t launches = marker->launches;

		result = driver__query_event(marker->event);
		if (result == DRIVER_NOT_READY) {
			pending = next;
			result = 0;
		} else if (!result) {
			markers->passed = next + 1;
			if (launches > markers->ended)
				markers->ended = launches;
		}
	}
	*ended = markers->ended;
	return result;
}
