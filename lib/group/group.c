#include "group.h"

#include "lib/runtime/error.h"
#include "lib/transport/nccl.h"
#include "lib/transport/proxy.h"

#include <errno.h>
#include <stdlib.h>

#define SECTION_ALIGNMENT 256U

static size_t aligned(size_t bytes)
{
	return (bytes + SECTION_ALIGNMENT - 1) / SECTION_ALIGNMENT * SECTION_ALIGNMENT;
}

static enum signalling signalling_for(const struct epref_config *config)
{
	if (config->transport == EPREF_NCCL)
		return BY_STREAM;
	return config->algorithm == EPREF_LOW_LATENCY ? BY_PROTOCOL : BY_BARRIERS;
}

/* Sets the arguments that need no memory, and returns the size of the window. */
static size_t group__plan(struct epref_group *group, uint32_t ranks)
{
	const struct epref_config *config = &group->config;
	struct window_layout *offsets = &group->common.offsets;
	size_t payload_bytes;

	group->common = (struct launch_args){
		.call = { .ranks = ranks, .accumulating = config->transport == EPREF_PROXY },
		.rank = group->peers.network.rank,
		.local_experts = config->experts / ranks,
		.max_tokens = config->max_tokens,
		.row_bytes = config->hidden * sizeof(uint16_t),
		.signalling = signalling_for(config),
		.layout = config->layout,
		.masking = config->masking,
		.init_padding = config->init_padding,
		.int64_ids_out = config->layout == EPREF_FLAT && !config->int32_ids,
		.timeout_ns = config->timeout_ms ? config->timeout_ms * NS_PER_MS : UINT64_MAX,
		.protocol = epref_config__protocol(config),
	};
	offsets->counts = aligned(launch_args__slot_bytes(&group->common));
	offsets->receive = aligned(counts_offset(&group->common, ranks));
	offsets->bank_stride = aligned(epref_config__bank_bytes(config, ranks, config->max_topk));
	payload_bytes = offsets->bank_stride *
			(group->common.signalling == BY_PROTOCOL ? PROTOCOL_BANKS : 1);
	if (config->transport == EPREF_DIRECT)
		return offsets->receive + payload_bytes;
	offsets->staging = offsets->receive + payload_bytes;
	return offsets->staging + payload_bytes;
}

/* Every block of a launch spins, so all blocks of all ranks in a context must fit the GPU. */
static uint32_t group__share_of_gpu(const struct epref_group *group)
{
	uint32_t limit = group->config.max_blocks;
	uint32_t sharers = 1, share;

	if (!group->stream->backend->gpu)
		return 1;
	for (uint32_t rank = 0; rank < group->common.call.ranks; rank++) {
		if (rank != group->common.rank && peers__share_process(&group->peers, rank) &&
		    peers__share_gpu(&group->peers, rank))
			sharers++;
	}
	share = group->stream->multiprocessors / sharers;
	return limit && limit < share ? limit : share;
}

/* All ranks take the largest size, so that no disagreement makes a peer write out of bounds. */
static struct peer group__largest_demand(const struct epref_group *group)
{
	struct peer largest = { 0 };

	for (uint32_t rank = 0; rank < group->common.call.ranks; rank++) {
		const struct peer *peer = &group->peers.all[rank];

		if (peer->window_bytes > largest.window_bytes)
			largest.window_bytes = peer->window_bytes;
		largest.scheduled |= peer->scheduled;
	}
	return largest;
}

static int group__connect(struct epref_group *group)
{
	enum epref_transport transport = group->config.transport;
	struct peer demand = group__largest_demand(group);
	struct epref_stream *stream = group->stream;
	bool on_gpu = stream->backend->gpu && transport != EPREF_PROXY;
	int err = window__create(stream, &group->peers, on_gpu ? WINDOW_ON_GPU : WINDOW_ON_HOST,
				 transport == EPREF_DIRECT ? WINDOW_ON_ALL_RANKS : WINDOW_PRIVATE,
				 demand.window_bytes, &group->window);

	if (!err && demand.scheduled)
		err = window__create(stream, &group->peers, WINDOW_ON_HOST, WINDOW_ON_SAME_HOST,
				     sizeof(uint64_t), &group->marks);
	if (!err && transport == EPREF_PROXY)
		err = window__create(stream, &group->peers, WINDOW_ON_HOST, WINDOW_PRIVATE,
				     group->common.call.ranks * sizeof(struct proxy_queue),
				     &group->queues);
	if (!err && transport == EPREF_NCCL)
		err = nccl_link__open(stream, &group->peers, &group->nccl);
	return err;
}

static int group__upload_state(struct epref_group *group)
{
	struct launch_args *common = &group->common;
	char *windows[EPREF_MAX_RANKS];

	for (uint32_t rank = 0; rank < EPREF_MAX_RANKS; rank++)
		windows[rank] = window__address(group->window, rank);
	common->window = windows[common->rank];
	if (group->queues)
		common->queues = (void *)window__address(group->queues, common->rank);
	common->state = epref_stream__alloc(group->stream, sizeof(*common->state));
	if (!common->state)
		return -ENOMEM;
	return epref_stream__write(group->stream, (void *)common->state->windows,
				   (const void *)windows, sizeof(windows));
}

static int group__upload_schedule(struct epref_group *group)
{
	struct schedule schedule = { .faults = group->faults };
	struct schedule *uploaded = epref_stream__alloc(group->stream, sizeof(schedule));

	if (!uploaded)
		return -ENOMEM;
	group->common.schedule = uploaded;
	for (uint32_t rank = 0; rank < EPREF_MAX_RANKS; rank++)
		schedule.marks[rank] = (void *)window__address(group->marks, rank);
	return epref_stream__write(group->stream, uploaded, &schedule, sizeof(schedule));
}

static int group__start_proxy(struct epref_group *group)
{
	struct proxy_setup setup = {
		.network = &group->peers.network,
		.queues = (void *)window__host_address(group->queues),
		.window = window__host_address(group->window),
		.window_bytes = group__largest_demand(group).window_bytes,
		.ring = group->listener.ring,
		.faults = &group->faults,
	};

	if (!setup.network->send || !setup.network->receive)
		return FAIL(-EINVAL, "the proxy transport needs a network that sends and receives");
	return proxy__start(&setup, &group->proxy);
}

static int group__prepare(struct epref_group *group)
{
	const struct gpu_operations *gpu = group->stream->backend->gpu;
	int err = group__upload_state(group);

	group->max_blocks = group__share_of_gpu(group);
	if (!err && gpu && group->max_blocks < 2)
		err = FAIL(-EINVAL,
			   "this GPU has too few multiprocessors for so many thread ranks");
	if (!err && group->marks)
		err = group__upload_schedule(group);
	if (!err && gpu)
		err = gpu->load(group->stream, group->common.protocol->name, group->config.kernels,
				&group->kernels);
	if (!err && !group->config.untraced)
		epref_group__open_ring(group);
	if (!err && group->queues)
		err = group__start_proxy(group);
	return err;
}

static int group__configure(struct epref_group *group, const struct epref_config *config)
{
	int err = epref_config__adopt(&group->config, config);

	if (!err)
		err = epref_config__resolve(&group->config, group->stream->backend->kind,
					    group->peers.network.rank_count);
	if (err)
		return err;
	if (config->faults)
		group->faults = *config->faults;
	epref_faults__complete(&group->faults);
	return 0;
}

/* Each step ends with the ranks agreeing on its outcome, so that none waits for one that failed. */
static int group__build(struct epref_group *group, const struct epref_config *config)
{
	uint32_t ranks = group->peers.network.rank_count;
	struct peer own = { 0 };
	int err = peers__agree(&group->peers, group__configure(group, config));

	if (err)
		return err;
	own.window_bytes = group__plan(group, ranks);
	own.scheduled = epref_faults__need_schedule(&group->faults);
	own.transport = config->transport;
	err = peers__introduce(&group->peers, group->stream, own);
	if (!err)
		err = group__connect(group);
	return err ? err : peers__agree(&group->peers, group__prepare(group));
}

int epref_group__create(struct epref_stream *stream, const struct epref_network *network,
			const struct epref_config *config, struct epref_group **group)
{
	struct epref_group *made;
	int err;

	*group = NULL;
	if (network->rank >= network->rank_count || network->rank_count > EPREF_MAX_RANKS ||
	    !network->allgather)
		return FAIL(-EINVAL, "the network needs an allgather, and 1 to %u ranks",
			    EPREF_MAX_RANKS);
	made = calloc(1, sizeof(*made));
	if (!made)
		return FAIL(-ENOMEM, "no memory for a group");
	made->stream = stream;
	made->peers.network = *network;
	err = group__build(made, config);
	if (err)
		epref_group__destroy(made);
	else
		*group = made;
	return err;
}

void epref_group__destroy(struct epref_group *group)
{
	if (!group)
		return;
	if (group->calls_made)
		(void)epref_stream__sync(group->stream);
	proxy__stop(group->proxy);
	nccl_link__close(group->nccl);
	epref_stream__unlisten(group->stream, &group->listener);
	eptrace_ring__close(group->listener.ring);
	if (group->kernels)
		group->stream->backend->gpu->unload(group->kernels);
	epref_stream__free(group->stream, (void *)group->common.schedule);
	epref_stream__free(group->stream, group->common.state);
	window__destroy(group->queues);
	window__destroy(group->marks);
	window__destroy(group->window);
	free(group);
}

size_t epref_group__rows(const struct epref_group *group)
{
	const struct launch_args *common = &group->common;

	return launch_args__bank_rows(common) *
	       (common->layout == EPREF_EXPERT_MAJOR ? common->local_experts : 1);
}

struct eptrace_ring *epref_group__ring(const struct epref_group *group)
{
	return group->listener.ring;
}

int epref_group__barrier(struct epref_group *group)
{
	int err = peers__agree(&group->peers, epref_stream__sync(group->stream));

	if (!err)
		epref_group__trace_event(group, EPTRACE_HOST_BARRIER);
	return err;
}
