/* Connects the probes in a module to a group's ring, as tracer/ptx/binding.h lays down. */
#ifndef TRACER_ATTACH_SHIM_BINDINGS_H
#define TRACER_ATTACH_SHIM_BINDINGS_H

#include "tracer/attach/shim/group.h"

/*
 * Sets the device address of the binding. Returns 0, -ENOENT if the kernel has no probes, -ENOSPC
 * if too many groups share it, or -EIO.
 */
int bindings__add(const struct group *group, void *function, uint64_t key, uint64_t *address);

void bindings__release(uint64_t address);

#endif
