#include "adapters/nccl-ep/shim/call.h"

#include "adapters/nccl-ep/shim/arguments.h"
#include "tracer/attach/shim/captured_calls.h"
#include "tracer/attach/shim/driver.h"
#include "tracer/attach/shim/launches.h"
#include "tracer/attach/shim/settings.h"
#include "tracer/ring/session.h"

static _Thread_local struct call {
	struct handle *handle; /* NULL: the thread is in no call */
	struct eptrace_call shape;
	uint64_t row_bytes;
	const char *api;
	struct stream_capture capture;
	bool launched;
	bool is_counted; /* by the probes of its kernel */
} current;

static void *stream_of(const struct call *call)
{
	return (void *)(uintptr_t)call->shape.stream; /* NOLINT(performance-no-int-to-ptr) */
}

static void record_unseen_launch(struct call *call)
{
	struct handle *handle = call->handle;
	struct traced_group *group = handle->group;
	const uint16_t flags = group__expect_unprobed(&group->base);

	call->launched = true;
	group->base.ends_are_counted = false;
	if (!banks__are_known(group)) {
		eptrace_ring__launch(group->base.ring, &(struct eptrace_launch){ 0 }, flags);
		return;
	}

	/* A completion stays on the bank of its send, which has flipped the parity since. */
	uint32_t bank = handle->parity ^ !(call->shape.phases & EPTRACE_SEND);
	struct bank_arguments arguments = banks__infer(handle, call->shape.op, bank);
	struct eptrace_launch launch =
		banks__describe_launch(group, &call->shape, call->row_bytes, &arguments);

	eptrace_ring__launch(group->base.ring, &launch, flags | EPTRACE_INFERRED);
}

/* Kernels that no adapter names only convert or permute, and wait for no peer. */
static void see_launch(struct launch *kernel)
{
	if (current.launched || !kernel->kernel.adapted)
		return;

	struct traced_group *group = current.handle->group;
	struct eptrace_launch launch = { 0 };
	struct bank_arguments arguments;

	if (arguments__read(group, kernel, &arguments))
		launch = banks__describe_launch(group, &current.shape, current.row_bytes,
						&arguments);
	launch.blocks = kernel->blocks;
	eptrace_ring__launch(group->base.ring, &launch,
			     kernel->is_counted ? 0 : group__expect_unprobed(&group->base));
	current.is_counted = kernel->is_counted;
	current.launched = true;
	kernel->group = &group->base;
	kernel->op = current.shape.op;
}

void call__begin(struct handle *handle, const struct eptrace_call *shape, uint64_t row_bytes,
		 const char *api)
{
	struct traced_group *group = handle->group;

	call__abandon();
	current = (struct call){ handle, *shape, row_bytes, api, .launched = false };
	if (group->base.context && driver__is_capturing(stream_of(&current)))
		current.capture = driver__capture(stream_of(&current));
	launch_observer = see_launch;
	eptrace_ring__call(group->base.ring, handle->number, shape, current.capture.id);
	/*
	 * A high-throughput dispatch waits for its own kernel, so a hang never gets to call__end().
	 * The first one also compiles that kernel, which is no hang.
	 */
	if (settings__layers() == ATTACH_API && traced_group__is(group, NCCL_EP_HIGH_THROUGHPUT) &&
	    shape->op == EPTRACE_DISPATCH && group->has_run[shape->op])
		record_unseen_launch(&current);
}

static void finish(struct call *call)
{
	struct handle *handle = call->handle;
	struct traced_group *group = handle->group;

	if (!call->launched && group->base.layers & ATTACH_LAUNCH)
		SAY_ONCE_A_JOB(
			"no signals from a kernel of this NCCL EP that its adapter does not know");
	if (!call->launched)
		record_unseen_launch(call);
	if (!call->is_counted)
		group__count_unprobed(&group->base, stream_of(call), call->shape.phases,
				      call->capture.id);
	if (!call->capture.id)
		group__follow(&group->base, stream_of(call));
	else if (settings__layers() != ATTACH_API)
		captured_calls__add(call->capture.graph, &group->base, call->capture.id);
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
		eptrace_ring__call_failed(current.handle->group->base.ring, result, current.api);
	current.handle = NULL;
	launch_observer = NULL;
	return result;
}

void call__abandon(void)
{
	call__end(NCCL_INVALID_ARGUMENT);
}
