/* What NCCL knows about the communicator that a group is made on. No call here is collective. */
#ifndef TRACER_ATTACH_SHIM_COMMUNICATOR_H
#define TRACER_ATTACH_SHIM_COMMUNICATOR_H

#include "tracer/attach/nccl_ep_abi.h"

struct communicator {
	uint64_t hash; /* the same on all its ranks, and in no other communicator; 0: not found */
	uint32_t rank;
	uint32_t rank_count;
	uint32_t team_count; /* sets of ranks that map each other's memory; 0: not known */
	int nccl_version;
	const char *gin_type; /* NULL: not known */
};

/* Returns 0, or -ENOSYS if NCCL does not tell the rank. */
int communicator__describe(struct communicator *communicator, const struct nccl_comm *comm);

#endif
