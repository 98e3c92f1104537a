/* Follows events: the place that a stream waits for, and the launches that it comes after. */
#ifndef TRACER_ATTACH_SHIM_STREAM_ORDER_H
#define TRACER_ATTACH_SHIM_STREAM_ORDER_H

#include <stdbool.h>
#include <stdint.h>

/* A launch, numbered among all that are followed. Zero before a group's first. */
struct ordered_launch {
	uint64_t number;
	void *stream;
	uint64_t capture;
	bool is_blocking;
};

/*
 * Replaces `*last` with a launch on `stream`. Returns false if nothing that the driver has been
 * told keeps that from running beside the last. Whatever is in doubt counts as ordered.
 */
bool stream_order__launch(struct ordered_launch *last, void *stream, uint64_t capture);

void stream_order__record_event(const void *event, void *stream);
void stream_order__wait_for_event(void *stream, const void *event);

#endif
