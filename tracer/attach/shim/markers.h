/* CUDA events behind a group's launches, which show how many of those have ended. */
#ifndef TRACER_ATTACH_SHIM_MARKERS_H
#define TRACER_ATTACH_SHIM_MARKERS_H

#include <stdint.h>

struct markers;

/* In the current context. NULL if there is none, or no memory. */
struct markers *markers__new(void);
void markers__free(struct markers *markers);

/* Marks that `launches` launches have ended once `stream` gets here. By one thread at a time. */
void markers__post(struct markers *markers, void *stream, uint64_t launches);

/* Sets how many launches are known to have ended. Returns a CUresult. By one thread at a time. */
int markers__poll(struct markers *markers, uint64_t *ended);

#endif
