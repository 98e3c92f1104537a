/* The last kernels that any library launched. They reach a ring only when they may matter. */
#ifndef TRACER_ATTACH_SHIM_RECENT_KERNELS_H
#define TRACER_ATTACH_SHIM_RECENT_KERNELS_H

#include "tracer/attach/shim/group.h"

void recent_kernels__add(void *context, void *stream, const char *name);

/* How many were ever added. */
uint64_t recent_kernels__count(void);

/* Records those of the group's context that its ring does not have yet, oldest first. */
void recent_kernels__record(struct group *group);

#endif
