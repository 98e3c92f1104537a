#include "group.h"

#include "lib/runtime/error.h"
#include "lib/transport/nccl.h"

#include <errno.h>
#include <stdlib.h>

#define TENSOR_ALIGNMENT 16U
/* Enough for a rank with few tokens of its own that receives many. */
#define FEWEST_WORKERS 4U
#define OVERFLOW_FACTOR 2U

struct epref_handle {
	struct epref_group *group;
	uint32_t number;
	struct launch_args common;
	struct protocol_words words;
	bool routed;
	uint32_t tokens_dispatched;
	bool pending;
	uint32_t pending_call;
	struct launch_args pending_args;
};

/* One allocation, which starts with the routes. */
static int handle__allocate(struct epref_handle *handle)
{
	const struct launch_args *common = &handle->common;
	size_t routes = (size_t)OVERFLOW_FACTOR * common->max_tokens * common->topk;
	size_t placements = launch_args__bank_rows(common) * common->topk;
	size_t words = 2 * common->call.ranks + 1 + common->local_experts;
	struct handle_memory *memory = &handle->common.handle;

	memory->routes = epref_stream__alloc(handle->group->stream,
					     routes * sizeof(struct route) +
						     placements * sizeof(struct placement) +
						     words * sizeof(uint32_t));
	if (!memory->routes)
		return -ENOMEM;
	memory->placements = (struct placement *)(memory->routes + routes);
	memory->counts = (uint32_t *)(memory->placements + placements);
	memory->offsets = memory->counts + common->call.ranks;
	memory->expert_counts = (int32_t *)(memory->offsets + common->call.ranks + 1);
	return 0;
}

static void handle__shape(struct epref_handle *handle, uint32_t topk)
{
	const struct epref_group *group = handle->group;
	struct launch_args *common = &handle->common;

	*common = group->common;
	common->topk = topk;
	common->header_bytes = header_bytes_for(topk);
	if (!common->protocol->rules().payload_stride_per_group ||
	    group->faults.kind == EPREF_HANDLE_STRIDE)
		common->offsets.bank_stride =
			epref_config__bank_bytes(&group->config, common->call.ranks, topk);
}

int epref_handle__create(struct epref_group *group, uint32_t topk, struct epref_handle **handle)
{
	struct epref_handle *made;
	struct eptrace_call shape;

	*handle = NULL;
	if (!topk || topk > group->config.max_topk)
		return FAIL(-EINVAL, "top-k must be 1 to the group's %u, not %u",
			    group->config.max_topk, topk);
	made = calloc(1, sizeof(*made));
	if (!made)
		return FAIL(-ENOMEM, "no memory for a handle");
	made->group = group;
	handle__shape(made, topk);
	if (handle__allocate(made)) {
		free(made);
		return -ENOMEM;
	}
	shape = epref_group__describe_call(group, &made->common);
	made->number = eptrace_ring__add_handle(group->listener.ring, &shape);
	*handle = made;
	return 0;
}

static void handle__trace(const struct epref_handle *handle, enum eptrace_host_kind kind)
{
	struct eptrace_host_event event = {
		.kind = kind,
		.handle = handle->number,
		.body.call = epref_group__describe_call(handle->group, &handle->common),
	};

	eptrace_ring__event(handle->group->listener.ring, &event);
}

void epref_handle__destroy(struct epref_handle *handle)
{
	if (!handle)
		return;
	handle__trace(handle, EPTRACE_HANDLE_DESTROY);
	handle->group->pending_calls -= handle->pending;
	epref_stream__free(handle->group->stream, handle->common.handle.routes);
	free(handle);
}

int epref_handle__route(struct epref_handle *handle, const struct epref_routing *routing)
{
	if (routing->tokens && (!routing->ids || !routing->weights))
		return FAIL(-EINVAL, "the routing needs ids and weights");
	handle->common.routing = *routing;
	handle->routed = true;
	handle__trace(handle, EPTRACE_HANDLE_UPDATE);
	return 0;
}

/* A block for each row that peers with as many tokens would send, and one for the control. */
static uint32_t blocks_for(const struct epref_group *group, const struct launch_args *args)
{
	uint64_t workers = (uint64_t)args->routing.tokens * args->call.ranks;

	if (workers < FEWEST_WORKERS)
		workers = FEWEST_WORKERS;
	return workers < group->max_blocks ? (uint32_t)workers + 1 : group->max_blocks;
}

static void handle__announce(const struct epref_handle *handle, struct launch_args *args)
{
	const struct epref_group *group = handle->group;
	const struct epref_graph *capture = group->stream->capture;
	struct eptrace_call call = epref_group__describe_call(group, args);

	args->probe = eptrace_ring__call(group->listener.ring, handle->number, &call,
					 capture ? capture->id : 0);
}

static int handle__refuse(const struct epref_handle *handle, int err, const char *api)
{
	eptrace_ring__call_failed(handle->group->listener.ring, err, api);
	return err;
}

static int handle__launch(struct epref_handle *handle, struct launch_args *args)
{
	struct epref_group *group = handle->group;
	struct epref_stream *stream = group->stream;
	uint32_t blocks = blocks_for(group, args);
	bool sends = args->call.phases & PROTOCOL_SEND;
	int err = 0;

	if (args->signalling == BY_PROTOCOL)
		args->protocol->enqueue(&group->words, &handle->words, &args->call);
	if (sends && group->faults.kind == EPREF_HOG && group->faults.rank == args->rank)
		err = stream->backend->gpu->occupy(stream, group->kernels, args);
	if (err)
		return err;
	epref_group__trace_launch(group, args, blocks);
	group->calls_made += sends;
	err = stream->backend->launch(stream, group->kernels, args, blocks);
	return !err && sends && group->nccl ? nccl_link__exchange(group->nccl, args) : err;
}

static bool is_tensor(const void *tensor)
{
	return tensor && (uintptr_t)tensor % TENSOR_ALIGNMENT == 0;
}

static int handle__check(const struct epref_handle *handle, const struct launch_args *args,
			 bool send_only)
{
	const struct epref_group *group = handle->group;
	bool dispatches = args->call.op == PROTOCOL_DISPATCH;
	bool overflows = group->faults.kind == EPREF_OVERFLOW && group->faults.rank == args->rank;
	const void *tokens = dispatches ? args->dispatch.tokens : args->combine.tokens;
	const void *rows = dispatches ? args->dispatch.rows : args->combine.rows;

	if (dispatches && !handle->routed)
		return FAIL(-EINVAL, "the handle has no routing");
	if (args->routing.tokens > args->max_tokens * (overflows ? OVERFLOW_FACTOR : 1))
		return FAIL(-E2BIG, "%u tokens are more than the group's max_tokens, %u",
			    args->routing.tokens, args->max_tokens);
	if (!is_tensor(rows) || (args->routing.tokens && !is_tensor(tokens)))
		return FAIL(-EINVAL, "tokens and rows must be given, on %u-byte boundaries",
			    TENSOR_ALIGNMENT);
	if (!args->combine.weights != !args->combine.token_weights ||
	    (args->combine.weights && args->layout == EPREF_EXPERT_MAJOR))
		return FAIL(-EINVAL, "weights need token_weights, and no expert-major layout");
	if (send_only && group->config.algorithm != EPREF_LOW_LATENCY)
		return FAIL(-EINVAL, "the algorithm ht has no send-only calls");
	if (group->nccl && group->pending_calls)
		return FAIL(-EBUSY, "the transport nccl allows no call while one is pending");
	return 0;
}

/* NCCL goes between two launches, so there every call is split. */
static int handle__call(struct epref_handle *handle, struct launch_args *args, bool send_only,
			const char *api)
{
	struct epref_group *group = handle->group;
	bool splits = send_only || group->nccl;
	int err;

	if (group->stream->failure)
		return 0;
	args->call.phases = splits ? PROTOCOL_SEND : PROTOCOL_BOTH_PHASES;
	handle__announce(handle, args);
	err = handle__check(handle, args, send_only);
	if (err)
		return handle__refuse(handle, err, api);
	handle->tokens_dispatched = args->routing.tokens;
	err = handle__launch(handle, args);
	if (err || !splits)
		return err;
	group->pending_calls += !handle->pending;
	handle->pending = true;
	handle->pending_call = group->calls_made;
	handle->pending_args = *args;
	return send_only ? 0 : epref_handle__complete(handle);
}

int epref_handle__dispatch(struct epref_handle *handle, const struct epref_dispatch *call)
{
	struct launch_args args = handle->common;

	args.call.op = PROTOCOL_DISPATCH;
	args.dispatch = *call;
	if (args.layout == EPREF_EXPERT_MAJOR && call->counts)
		args.handle.expert_counts = call->counts;
	return handle__call(handle, &args, call->send_only, __func__);
}

int epref_handle__combine(struct epref_handle *handle, const struct epref_combine *call)
{
	struct launch_args args = handle->common;

	args.call.op = PROTOCOL_COMBINE;
	args.combine = *call;
	args.routing.tokens = handle->tokens_dispatched;
	return handle__call(handle, &args, call->send_only, __func__);
}

int epref_handle__complete(struct epref_handle *handle)
{
	struct epref_group *group = handle->group;
	struct launch_args *args = &handle->pending_args;

	if (group->stream->failure)
		return 0;
	if (!handle->pending)
		return FAIL(-EINVAL, "the handle has no send-only call to complete");
	handle->pending = false;
	group->pending_calls--;
	args->call.phases = PROTOCOL_RECV;
	args->calls_back = group->calls_made - handle->pending_call;
	handle__announce(handle, args);
	return handle__launch(handle, args);
}
