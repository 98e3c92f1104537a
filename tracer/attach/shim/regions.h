/* Tells the ring what the addresses in launches and device records mean. */
#ifndef TRACER_ATTACH_SHIM_REGIONS_H
#define TRACER_ATTACH_SHIM_REGIONS_H

#include "tracer/attach/shim/group.h"

/* All of a peer's lanes carry the same signal, so probes record only the first. */
enum { RECORDED_LANES = 1 };

uint64_t regions__bank_stride(const struct group *group);

/* The signal banks in the group's buffer. `windows` is as in struct bank_arguments. */
void regions__add_banks(const struct group *group, uint64_t windows);

/* The word that the ranks of a node add to in a high-throughput operation. */
void regions__add_barrier(const struct group *group, enum eptrace_op op, uint64_t address);

#endif
