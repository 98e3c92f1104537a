#include "tracer/attach/shim/event_marks.h"

#include "tracer/attach/shim/driver.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/param.h>

/* More than a stream can hold, so the event behind a launch that hangs is never used again. */
enum { EVENT_COUNT = 2048 };

struct event_mark {
	void *_Atomic event; /* NULL until it is needed, and once it has moved on */
	_Atomic uint64_t mark;
};

struct event_marks {
	void *context;
	uint64_t context_id;
	pthread_mutex_t posting;
	_Atomic uint64_t posted;
	uint64_t reused;	 /* how many have given up their event */
	_Atomic uint64_t polled; /* how many are known to have passed */
	uint64_t passed;
	struct event_mark ring[EVENT_COUNT];
};

struct event_marks *event_marks__new(void *context)
{
	struct event_marks *marks = calloc(1, sizeof(*marks));

	if (!marks)
		return NULL;
	marks->context = context;
	cuda->cuCtxGetId(context, &marks->context_id);
	pthread_mutex_init(&marks->posting, NULL);
	return marks;
}

void event_marks__disown(struct event_marks *marks)
{
	marks->context = NULL;
}

static bool have_events(const struct event_marks *marks)
{
	return marks->context && driver__context_lives(marks->context, marks->context_id);
}

void event_marks__free(struct event_marks *marks)
{
	if (marks && marks->posted && have_events(marks)) {
		for (size_t i = 0; i < EVENT_COUNT; i++) {
			if (marks->ring[i].event)
				cuda->cuEventDestroy(marks->ring[i].event);
		}
	}
	free(marks);
}

/* Making an event costs more than to record it. The poller keeps asking the last that passed. */
static int find_event(struct event_marks *marks, struct event_mark *entry)
{
	void *event = NULL;
	int result = 0;

	marks->reused = MAX(marks->reused, marks->posted - MIN(marks->posted, EVENT_COUNT - 1));
	if (marks->reused + 1 < marks->polled)
		event = atomic_exchange(&marks->ring[marks->reused++ % EVENT_COUNT].event, NULL);
	if (!event) {
		struct cuda_thread_state before = cuda_driver__enter(cuda, marks->context);

		result = cuda->cuEventCreate(&event, CUDA_EVENT_DISABLE_TIMING);
		cuda_driver__leave(cuda, before);
	}
	atomic_store_explicit(&entry->event, event, memory_order_release);
	return result;
}

int event_marks__post(struct event_marks *marks, void *stream, uint64_t mark, bool may_wait)
{
	if (may_wait ? pthread_mutex_lock(&marks->posting) : pthread_mutex_trylock(&marks->posting))
		return CUDA_NOT_READY;

	uint64_t posted = atomic_load_explicit(&marks->posted, memory_order_relaxed);
	struct event_mark *next = &marks->ring[posted % EVENT_COUNT];
	int result = next->event ? 0 : find_event(marks, next);

	if (!result)
		result = cuda->cuEventRecord(next->event, stream);
	/* In this order, or a poll could pair the new mark with what the event stood for before. */
	if (!result) {
		atomic_store_explicit(&next->mark, mark, memory_order_release);
		atomic_store_explicit(&marks->posted, posted + 1, memory_order_release);
	}
	pthread_mutex_unlock(&marks->posting);
	return result;
}

bool event_marks__newest_is_pending(struct event_marks *marks)
{
	pthread_mutex_lock(&marks->posting);

	struct cuda_thread_state before = cuda_driver__enter(cuda, marks->context);
	bool is_pending =
		marks->posted &&
		cuda->cuEventQuery(marks->ring[(marks->posted - 1) % EVENT_COUNT].event) ==
			CUDA_NOT_READY;

	cuda_driver__leave(cuda, before);
	pthread_mutex_unlock(&marks->posting);
	return is_pending;
}

/* Marks pass in order, so this bisects. It starts at the newest, which mostly has. */
static int bisect(struct event_marks *marks, uint64_t pending, uint64_t *pending_mark)
{
	for (uint64_t next = pending - 1; marks->polled < pending;
	     next = marks->polled + (pending - marks->polled) / 2) {
		struct event_mark *entry = &marks->ring[next % EVENT_COUNT];
		uint64_t mark = entry->mark;
		int result = cuda->cuEventQuery(entry->event);

		if (result == CUDA_NOT_READY) {
			pending = next;
			*pending_mark = mark;
		} else if (result) {
			return result;
		} else {
			marks->polled = next + 1;
			marks->passed = MAX(marks->passed, mark);
		}
	}
	return 0;
}

int event_marks__poll(struct event_marks *marks, struct event_progress *progress)
{
	uint64_t posted = marks->posted;

	*progress = (struct event_progress){ 0 };
	if (!posted)
		return 0;
	/* What was launched in a context that is gone hangs no more. */
	if (!have_events(marks)) {
		progress->passed = marks->ring[(posted - 1) % EVENT_COUNT].mark;
		return 0;
	}
	/* An event that has long passed still returns the context's sticky error. */
	marks->polled = MIN(marks->polled, posted - 1);
	if (posted - marks->polled > EVENT_COUNT)
		marks->polled = posted - EVENT_COUNT;

	struct cuda_thread_state before = cuda_driver__enter(cuda, marks->context);
	int result = bisect(marks, posted, &progress->pending);

	cuda_driver__leave(cuda, before);
	progress->passed = marks->passed;
	return result;
}
