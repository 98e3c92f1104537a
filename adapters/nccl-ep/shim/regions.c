#include "adapters/nccl-ep/shim/regions.h"

#include "tracer/attach/shim/driver.h"

#include <sys/param.h>

/* The start of an ncclWindow_t's target, in device memory. */
struct window {
	uint64_t host;
	uint64_t team_base; /* where this rank maps the first rank of its team */
	int32_t rank_in_team;
	int32_t rank;
	uint32_t stride_4g;
};

static uint32_t team_size(const struct traced_group *group)
{
	return MAX(group->communicator.rank_count / MAX(group->communicator.team_count, 1), 1);
}

uint64_t regions__bank_stride(const struct traced_group *group)
{
	return roundup(group->config.experts * sizeof(int32_t), 128);
}

static void add_mapped_peers(const struct traced_group *group, struct eptrace_region region,
			     uint64_t windows)
{
	struct window window;
	uint64_t address;

	if (!windows || driver__read(&address, windows, sizeof(address)) ||
	    driver__read(&window, address, sizeof(window)) ||
	    (uint32_t)window.rank != group->communicator.rank || window.rank_in_team > window.rank)
		return;
	region.base = window.team_base;
	region.owner_stride = (uint64_t)window.stride_4g << 32;
	region.first_owner = (uint32_t)(window.rank - window.rank_in_team);
	region.owner_count = team_size(group);
	eptrace_ring__add_region(group->base.ring, &region);
}

static void add_network_signals(const struct traced_group *group, struct eptrace_region region)
{
	region.flags =
		EPTRACE_REGION_NETWORK | EPTRACE_REGION_ACCUMULATES | EPTRACE_REGION_READER_RESETS;
	region.base = 0;
	region.owner_stride = 1ULL << 32;
	region.bank_stride = group->config.experts;
	region.first_owner = 0;
	region.owner_count = group->communicator.rank_count;
	region.slot_bytes = 1;
	/* v0.1.0's ranges of ids overlap, so a flag's id does not tell its sender. */
	if (group->build->design == NCCL_EP_HANDLE_PARITY)
		region.source[EPTRACE_COMBINE].modulus = 0;
	eptrace_ring__add_region(group->base.ring, &region);
}

static struct eptrace_region own_banks(const struct traced_group *group)
{
	uint32_t ranks = group->communicator.rank_count;
	/* Its kernels for NVLink put a flag elsewhere, and a launch does not show which one it is.
	 */
	const bool flags_name_senders =
		!group->build->has_nvlink_kernels || group->communicator.team_count > 1;

	return (struct eptrace_region){
		.flags = EPTRACE_REGION_NEGATED,
		.base = group->buffer.address,
		.bank_stride = regions__bank_stride(group),
		.first_owner = group->communicator.rank,
		.owner_count = 1,
		.bank_count = 2,
		.slot_count = group->config.experts,
		.slot_bytes = sizeof(int32_t),
		.buffer = group->buffer.number,
		.count_mask = UINT32_MAX,
		.source[EPTRACE_DISPATCH] = { 1, ranks },
		.source[EPTRACE_COMBINE] = { MAX(group->config.experts / ranks, 1),
					     flags_name_senders ? ranks : 0 },
		.recorded_lanes = RECORDED_LANES,
	};
}

void regions__add_peers(const struct traced_group *group, uint64_t windows)
{
	add_mapped_peers(group, own_banks(group), windows);
	if (group->communicator.team_count > 1)
		add_network_signals(group, own_banks(group));
}

void regions__add_banks(const struct traced_group *group, uint64_t windows)
{
	const struct eptrace_region local = own_banks(group);

	if (group->buffer.is_real)
		group__add_own_slots(&group->base, &local);
	else
		eptrace_ring__add_region(group->base.ring, &local);
	if (group->base.probes == PROBES_BOUND)
		regions__add_peers(group, windows);
}

void regions__add_barrier(const struct traced_group *group, enum eptrace_op op, uint64_t address)
{
	uint32_t rank = group->communicator.rank;
	const struct eptrace_region region = {
		.flags = EPTRACE_REGION_BARRIER | EPTRACE_REGION_ACCUMULATES,
		.base = address,
		.first_owner = rank - rank % team_size(group),
		.owner_count = 1,
		.bank_count = 1,
		.slot_count = 1,
		.slot_bytes = sizeof(uint32_t),
		.buffer = op,
		.source = { { 1, 0 }, { 1, 0 } },
	};

	group__add_own_slots(&group->base, &region);
}
