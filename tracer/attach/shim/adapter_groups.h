/* The groups of an adapter that is data alone: their ids, facts and signal slots, from launches. */
#ifndef TRACER_ATTACH_SHIM_ADAPTER_GROUPS_H
#define TRACER_ATTACH_SHIM_ADAPTER_GROUPS_H

#include "base/array.h"
#include "tracer/attach/shim/groups.h"
#include "tracer/attach/shim/launch.h"
#include "tracer/attach/shim/stream_order.h"
#include "tracer/ring/ring.h"

enum { MAX_PENDING_HOOKS = 8 };

/* A kernel that a group has launched. */
struct met_kernel {
	const struct adapted_kernel *kernel;
	uint64_t polled_bank; /* where there is only one, and it takes a load to find it; or 0 */
	bool is_counted;      /* by its probes */
};

struct adapted_group {
	struct group group; /* no ring: it is not traced, or has been closed */
	struct span library;
	const void *context;
	uint64_t key;
	uint32_t rank;
	bool is_closed;
	bool has_workspace;    /* a fact says that several users may share it */
	bool has_unseen_waits; /* a kernel lacks the probes of long waits */
	uint64_t allocation;   /* that the key points into, or 0 */
	ARRAY_OF(struct met_kernel) kernels;
	ARRAY_OF(struct eptrace_region) regions;

	/* Kept by adapter_calls.c. */
	uint32_t experts; /* of the last call that told */
	uint32_t sends;
	uint64_t hook_keys[MAX_PENDING_HOOKS]; /* of the latest sends */
	struct ordered_launch last_launch;
	bool has_received;
	bool is_overwritten; /* its ring has been told, and no call or clean has come since */

	struct adapted_group *older;
};

/* None of these may run beside another. */

/* Opens the group if it is new. Returns NULL if it is not traced. */
struct adapted_group *adapted_groups__find(const struct launch *launch, uint64_t key,
					   uint32_t rank);

/* The open group of that key in the library and context of `launch`, or NULL. */
struct adapted_group *adapted_groups__at(const struct launch *launch, uint64_t key);

/* Closes the groups whose key lay in that memory. `bytes` is 0 for a whole allocation. */
void adapted_groups__close_in(uint64_t address, uint64_t bytes);

/* Takes in what the launch tells of the group, if this is the first of its kernel. */
struct met_kernel adapted_group__meet(struct adapted_group *group, const struct launch *launch);

/* Its calls no longer lay the slots out as before, so that their words are not to be trusted. */
void adapted_group__distrust_slots(struct adapted_group *group);

#endif
