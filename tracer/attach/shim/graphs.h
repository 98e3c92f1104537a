/* Follows captured calls from the graph that holds them to every executable made of it. */
#ifndef TRACER_ATTACH_SHIM_GRAPHS_H
#define TRACER_ATTACH_SHIM_GRAPHS_H

#include "tracer/attach/shim/group.h"

/* A `graph` here is a CUgraph or a CUgraphExec. */
void graphs__add_capture(const void *graph, struct group *group, uint64_t capture);

/* `to` now holds the calls of `from` as well. */
void graphs__copy(const void *to, const void *from);

void graphs__forget(const void *graph);
void graphs__forget_group(const struct group *group);

/* Before and after a launch of the graph. */
void graphs__replay(const void *graph);
void graphs__replayed(const void *graph, void *stream);

#endif
