/* The process's traced groups and handles. A forked child starts with none. */
#ifndef TRACER_ATTACH_SHIM_REGISTRY_H
#define TRACER_ATTACH_SHIM_REGISTRY_H

#include "tracer/attach/shim/group.h"

void registry__add_group(struct group *group);

/* Frees the group's handles, and returns once no visit is using the group. */
void registry__remove_group(struct group *group);

struct group *registry__find_group(const struct nccl_ep_group *real);

/* Visits the groups of a CUDA context, or all of them if that is NULL. */
void registry__visit(const void *context, void (*visit)(struct group *group, const void *argument),
		     const void *argument);

/* Takes over `handle`, which came from malloc(). */
void registry__add_handle(struct handle *handle);
void registry__free_handle(struct handle *handle);
struct handle *registry__find_handle(const struct nccl_ep_handle *real);

/* How many groups were made on that communicator before this one. Alike on all its ranks. */
uint32_t registry__count_group(const struct communicator *communicator);

#endif
