/* Reads the arguments of the kernels that do a group's signalling, and binds their probes. */
#ifndef ADAPTERS_NCCL_EP_SHIM_ARGUMENTS_H
#define ADAPTERS_NCCL_EP_SHIM_ARGUMENTS_H

#include "adapters/nccl-ep/shim/banks.h"
#include "tracer/attach/shim/launch.h"

/*
 * `launch` is of a kernel that an adapter names, and gets its `is_counted`. Returns false if its
 * arguments show no banks.
 */
bool arguments__read(struct traced_group *group, struct launch *launch,
		     struct bank_arguments *arguments);

void arguments__forget_kernels(struct traced_group *group);

#endif
