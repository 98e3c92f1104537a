/*
 * Marks that go behind work, as CUDA events. One that the GPU wrote would hold up the other streams
 * of its hardware queue until that work ended; an event does not, but it has to be polled.
 */
#ifndef TRACER_ATTACH_SHIM_EVENT_MARKS_H
#define TRACER_ATTACH_SHIM_EVENT_MARKS_H

#include <stdbool.h>
#include <stdint.h>

/* Stands for the function that returned an error, where it was not the job's. */
#define EVENT_POLL_API "eptrace's cuEventQuery"

struct event_marks;

/* Of all marks that were posted, in rising order. */
struct event_progress {
	uint64_t passed;  /* the newest that the GPU has passed, or 0 */
	uint64_t pending; /* the oldest that it has not, or 0 */
};

/* Returns NULL without memory. */
struct event_marks *event_marks__new(void *context);

/* Tells that the context has been destroyed, and the events with it. */
void event_marks__disown(struct event_marks *marks);
void event_marks__free(struct event_marks *marks);

/* Returns a CUresult. Unless it may wait, it gives up where another thread is posting. */
int event_marks__post(struct event_marks *marks, void *stream, uint64_t mark, bool may_wait);

/* Returns a CUresult, such as the context's sticky error. One thread at a time may poll. */
int event_marks__poll(struct event_marks *marks, struct event_progress *progress);

/* Asks the driver now, from any thread. */
bool event_marks__newest_is_pending(struct event_marks *marks);

#endif
