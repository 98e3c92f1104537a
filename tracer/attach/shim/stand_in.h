/*
 * Probes number a group's calls by counting them on the device. This kernel does that for one that
 * has none, behind which it runs.
 */
#ifndef TRACER_ATTACH_SHIM_STAND_IN_H
#define TRACER_ATTACH_SHIM_STAND_IN_H

#include <eptrace/eptrace.h>

/* Returns the function for this ring, or NULL. Loading may wait for running kernels. */
void *stand_in__load(const struct eptrace_ring *ring);

/* Returns a CUresult. */
int stand_in__launch(void *function, void *stream, bool begins_call);

#endif
