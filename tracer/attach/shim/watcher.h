/*
 * A thread that tells the rings how far the GPU has got and whether it has failed, because a job
 * that hangs or traps may never ask.
 */
#ifndef TRACER_ATTACH_SHIM_WATCHER_H
#define TRACER_ATTACH_SHIM_WATCHER_H

#include "tracer/attach/shim/group.h"

void watcher__start(void);

/* To be called once the group's newest launch is in `stream`. */
void watcher__follow(struct group *group, void *stream);

/* For a group that has left the registry. */
void watcher__last_look(struct group *group);

#endif
