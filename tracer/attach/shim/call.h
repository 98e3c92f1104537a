/* Records the dispatch, combine or completion that this thread is in. */
#ifndef TRACER_ATTACH_SHIM_CALL_H
#define TRACER_ATTACH_SHIM_CALL_H

#include "tracer/attach/shim/kernels.h"

/* `row_bytes` is the size of one token on the wire, or 0. `api` must outlive the call. */
void call__begin(struct handle *handle, const struct eptrace_call *shape, uint64_t row_bytes,
		 const char *api);

/* Does nothing outside a call. */
void call__see_launch(const struct kernel_launch *kernel);

/* Returns `result`, the library's. Does nothing else outside a call. */
int call__end(int result);

/* Closes a call that the library left by a C++ exception. */
void call__abandon(void);

#endif
