/* Recognises the kernels that do a group's signalling, and reads their arguments. */
#ifndef TRACER_ATTACH_SHIM_KERNELS_H
#define TRACER_ATTACH_SHIM_KERNELS_H

#include "tracer/attach/shim/banks.h"

/* A launch that is about to happen, as the driver gets it. */
struct kernel_launch {
	void *function;
	const char *name; /* NULL: ask the driver */
	void *stream;
	void *const *parameters;
	void *const *extra; /* the other way to pass them, as one block */
	uint32_t blocks;
};

enum kernel_role {
	KERNEL_HELPER,	   /* converts or permutes, and waits for no peer */
	KERNEL_OPAQUE,	   /* dispatches or combines, and its arguments show no banks */
	KERNEL_WITH_BANKS, /* `arguments` has been filled in */
};

/* The first time that the group launches a kernel, this also binds its probes. */
enum kernel_role kernels__inspect(struct group *group, const struct kernel_launch *launch,
				  struct bank_arguments *arguments);

/* Releases the group's bindings. */
void kernels__forget(struct group *group);

#endif
