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
	_Atomic uint64_t posted;
	uint64_t passed;
	uint64_t ended;
	struct marker ring[MARKER_COUNT];
};

struct markers *markers__new(void)
{
	struct markers *markers = calloc(1, sizeof(*markers));

	for (size_t i = 0; markers && i < MARKER_COUNT; i++) {
		if (driver__create_event(&markers->ring[i].event)) {
			markers__free(markers);
			return NULL;
		}
	}
	return markers;
}

void markers__free(struct markers *markers)
{
	for (size_t i = 0; markers && i < MARKER_COUNT && markers->ring[i].event; i++)
		driver__destroy_event(markers->ring[i].event);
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
