/* Tells the ring what the addresses in launches and device records mean. */
#ifndef ADAPTERS_NCCL_EP_SHIM_REGIONS_H
#define ADAPTERS_NCCL_EP_SHIM_REGIONS_H

#include "adapters/nccl-ep/shim/group.h"

uint64_t regions__bank_stride(const struct traced_group *group);

/* The signal banks in the group's buffer. `windows` is as in struct bank_arguments. */
void regions__add_banks(const struct traced_group *group, uint64_t windows);

/* The word that the ranks of a node add to in a high-throughput operation. */
void regions__add_barrier(const struct traced_group *group, enum eptrace_op op, uint64_t address);

/* Only probes record the addresses of these. regions__add_banks() adds them if any are bound. */
void regions__add_peers(const struct traced_group *group, uint64_t windows);

#endif
