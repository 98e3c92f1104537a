/* Makes calls out of the launches of an adapter that is data alone. */
#ifndef TRACER_ATTACH_SHIM_ADAPTER_CALLS_H
#define TRACER_ATTACH_SHIM_ADAPTER_CALLS_H

#include "tracer/attach/shim/launch.h"

/* Returns whether the launch is a call. If so, adapter_calls__end() must follow. */
bool adapter_calls__begin(struct launch *launch);

/* `result` is the driver's, and `api` its function. */
void adapter_calls__end(const struct launch *launch, int result, const char *api);

/* No launch tells of a group's end, but the freeing of its memory does. `bytes` may be 0. */
void adapter_calls__memory_freed(uint64_t address, uint64_t bytes);

#endif
