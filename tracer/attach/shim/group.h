/* What the shim keeps for each NCCL EP group and handle that it traces. */
#ifndef TRACER_ATTACH_SHIM_GROUP_H
#define TRACER_ATTACH_SHIM_GROUP_H

#include "tracer/attach/nccl_ep_build.h"
#include "tracer/attach/shim/communicator.h"
#include "tracer/attach/shim/pointer_table.h"

#include <eptrace/eptrace.h>

#include <stdatomic.h>
#include <sys/queue.h>

/* The memory that holds a low-latency group's banks. The library regrows it for a larger handle. */
struct group_buffer {
	uint64_t address;
	uint64_t bytes;
	uint32_t number;
	bool described; /* its regions are in the ring */
};

enum group_probes { PROBES_UNDECIDED, PROBES_BOUND, PROBES_NONE };

struct group {
	const struct nccl_ep_group *real;
	struct eptrace_ring *ring;
	const struct nccl_ep_build *build;
	struct nccl_ep_group_config config; /* all zero if its layout is not one that we know */
	struct communicator communicator;
	void *context;
	struct markers *markers;
	struct group_buffer buffer;
	struct known_kernel *kernels;
	enum group_probes probes;
	unsigned layers; /* those that the ring names as active */
	bool has_run[EPTRACE_OP_COUNT];
	bool is_followed;   /* a marker has been posted */
	bool missed_launch; /* a call returned with no launch seen, so probes may not have counted
			       it */
	int fatal_error;    /* as the watcher found it */
	_Atomic uint64_t kernels_noted;
	LIST_ENTRY(group) link;
};

struct handle {
	struct table_entry entry;
	struct group *group;
	uint32_t number;
	struct eptrace_call shape;
	uint32_t parity;		/* the bank that v0.1.0 would use next */
	struct eptrace_call unfinished; /* a send that awaits ncclEpComplete(); no phases: none */
	uint64_t unfinished_row_bytes;
};

/* Starts to trace a group that the library has just made, unless the process is not traced. */
void group__open(const struct nccl_ep_group *real, const struct nccl_comm *comm,
		 const struct nccl_ep_group_config *config, const char *library_path);
void group__close(struct group *group);

/* Brings the ring's `layers` fact up to date. */
void group__note_layers(struct group *group);

static inline bool group__is(const struct group *group, enum nccl_ep_algorithm algorithm)
{
	return group->config.version && group->config.algorithm == algorithm;
}

/* Whether a struct of the API is there, and long enough for the fields that we read. */
static inline bool nccl_ep_head__covers(const struct nccl_ep_head *head, size_t bytes)
{
	return head && head->size >= bytes && head->magic == NCCL_EP_STRUCT_MAGIC;
}

#define NCCL_EP_READABLE(pointer) nccl_ep_head__covers((const void *)(pointer), sizeof(*(pointer)))

#endif
