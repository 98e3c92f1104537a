#include "tracer/attach/shim/call.h"

#include "tracer/attach/layers.h"
#include "tracer/attach/shim/driver.h"
#include "tracer/attach/shim/graphs.h"
#include "tracer/attach/shim/subscription.h"
#include "tracer/attach/shim/watcher.h"

static _Thread_local struct call {
	struct handle *handle; /* NULL: the thread is in no call */
	struct eptrace_call shape;
	uint64_t row_bytes;
	const char *api;
	struct stream_capture capture;
	bool launched;
} current;

static void *stream_of(const struct call *call)
{
	return (void *)(uintptr_t)call->shape.stream; /* NOLINT(performance-no-int-to-ptr) */
}

static void record_unseen_launch(struct call *call)
{
	struct handle *handle = call->handle;
	struct group *group = handle->group;

	call->launched = true;
	group->missed_launch = true;
	if (!banks__are_known(group)) {
		eptrace_ring__launch(group->ring, &(struct eptrace_launch){ 0 }, 0);
		return;
	}

	/* A completion stays on the bank of its send, which has flipped the parity since. */
	uint32_t bank = handle->parity ^ !(call->shape.phases & EPTRACE_SEND);
	struct bank_arguments arguments = banks__infer(handle, call->shape.op, bank);
	struct eptrace_launch launch =
		banks__describe_launch(group, &call->shape, call->row_bytes, &arguments);

	eptrace_ring__launch(group->ring, &launch, EPTRACE_INFERRED);
}

void call__begin(struct handle *handle, const struct eptrace_call *shape, uint64_t row_bytes,
		 const char *api)
{
	struct group *group = handle->group;

	call__abandon();
	current = (struct call){ handle, *shape, row_bytes, api, { 0 }, false };
	current.capture = driver__capture(stream_of(&current));
	group__note_layers(group);
	eptrace_ring__call(group->ring, handle->number, shape, current.capture.id);
	/*
	 * A high-throughput dispatch waits for its own kernel, so a hang never gets to call__end().
	 * The first one also compiles that kernel, which is no hang.
	 */
	if (group->layers == ATTACH_API && group__is(group, NCCL_EP_HIGH_THROUGHPUT) &&
	    shape->op == EPTRACE_DISPATCH && group->has_run[shape->op])
		record_unseen_launch(&current);
}

void call__see_launch(const struct kernel_launch *kernel)
{
	if (!current.handle || current.launched)
		return;

	struct group *group = current.handle->group;
	struct eptrace_launch launch = { 0 };
	struct bank_arguments arguments;
	enum kernel_role role = kernels__inspect(group, kernel, &arguments);

	if (role == KERNEL_HELPER)
		return;
	if (role == KERNEL_WITH_BANKS)
		launch = banks__describe_launch(group, &current.shape, current.row_bytes,
						&arguments);
	launch.blocks = kernel->blocks;
	eptrace_ring__launch(group->ring, &launch, 0);
	current.launched = true;
}

static void finish(struct call *call)
{
	struct handle *handle = call->handle;
	struct group *group = handle->group;

	if (!call->launched)
		record_unseen_launch(call);
	if (!call->capture.id)
		watcher__follow(group, stream_of(call));
	else if (subscription__is_active())
		graphs__add_capture(call->capture.graph, group, call->capture.id);
	group->has_run[call->shape.op] = true;
	handle->parity ^= call->shape.phases & EPTRACE_SEND;
	if (call->shape.phases == EPTRACE_SEND) {
		handle->unfinished = call->shape;
		handle->unfinished_row_bytes = call->row_bytes;
	} else if (call->shape.phases == EPTRACE_RECV) {
		handle->unfinished.phases = 0;
	}
}

int call__end(int result)
{
	if (!current.handle)
		return result;
	if (result == NCCL_SUCCESS)
		finish(&current);
	else
		eptrace_ring__call_failed(current.handle->group->ring, result, current.api);
	current.handle = NULL;
	return result;
}

void call__abandon(void)
{
	call__end(NCCL_INVALID_ARGUMENT);
}
