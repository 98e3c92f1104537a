/* A kernel launch as the driver gets it, and the values that an adapter reads from it. */
#ifndef TRACER_ATTACH_SHIM_LAUNCH_H
#define TRACER_ATTACH_SHIM_LAUNCH_H

#include "tracer/attach/shim/driver.h"
#include "tracer/attach/shim/kernels.h"

#include <eptrace/format.h>

struct launch {
	void *function;
	void *stream;
	void *const *parameters;
	void *const *extra; /* the other way to pass them, as one block */
	uint32_t blocks;
	uint32_t threads;
	struct kernel kernel;
	/* Set by an adapter if this is the kernel that signals in the last call of a group. */
	struct group *group;
	enum eptrace_op op;
	bool is_counted; /* by its probes */
	/* Kept by adapter_calls.c. */
	struct stream_capture capture;
	uint8_t phases;
};

/* These need `launch->kernel.adapted`, with formulas. They return `otherwise` for what is unknown.
 */

/* `index` comes from formulas__find(). */
uint64_t launch__value_at(const struct launch *launch, int index, uint64_t otherwise);

/* Slower, and may also read the GPU's memory as it is now. */
uint64_t launch__value(const struct launch *launch, struct span name, uint64_t otherwise);

#endif
