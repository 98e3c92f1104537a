/* The hooks for streams, events and contexts: what waits for what, what has ended, what is gone. */
#include "tracer/attach/shim/graphs.h"
#include "tracer/attach/shim/hooks.h"
#include "tracer/attach/shim/kernels.h"
#include "tracer/attach/shim/stream_order.h"
#include "tracer/ring/slot_reader.h"

STREAM_HOOK(cuEventRecord, (void *event, void *stream), (event, stream))
{
	stream_order__record_event(event, OR_DEFAULT(stream));
	return next(event, stream);
}

STREAM_HOOK(cuEventRecordWithFlags, (void *event, void *stream, unsigned flags),
	    (event, stream, flags))
{
	stream_order__record_event(event, OR_DEFAULT(stream));
	return next(event, stream, flags);
}

STREAM_HOOK(cuStreamWaitEvent, (void *stream, void *event, unsigned flags), (stream, event, flags))
{
	/* The stream may join a capture here, which a mark that is still under way would spoil. */
	if (streams__may_capture()) {
		streams__hold(OR_DEFAULT(stream));
		streams__release(0);
	}
	stream_order__wait_for_event(OR_DEFAULT(stream), event);
	return next(stream, event, flags);
}

/* Success means that the stream has ended all that it had. */
#define DRAIN_HOOK(name)                                                         \
	STREAM_HOOK(name, (void *stream), (stream))                              \
	{                                                                        \
		const struct place newest = streams__newest(OR_DEFAULT(stream)); \
		int result = next(stream);                                       \
		if (!result)                                                     \
			streams__reached(&newest);                               \
		return result;                                                   \
	}

DRAIN_HOOK(cuStreamSynchronize)
DRAIN_HOOK(cuStreamQuery)

/* These are there for the sticky errors that they return. The first takes no argument. */
#define ERROR_HOOK(name)                     \
	HOOK(name, (void *object), (object)) \
	{                                    \
		return next(object);         \
	}

ERROR_HOOK(cuCtxSynchronize)
ERROR_HOOK(cuCtxSynchronize_v2)
ERROR_HOOK(cuEventSynchronize)
ERROR_HOOK(cuEventQuery)

/* While a copy to the host waits for its stream, the driver lets no other thread mark that. */
HOOK(cuMemcpyDtoH_v2, (void *to, uint64_t from, size_t bytes), (to, from, bytes))
{
	streams__mark_end(STREAM_LEGACY);
	return next(to, from, bytes);
}

STREAM_HOOK(cuMemcpyDtoHAsync_v2, (void *to, uint64_t from, size_t bytes, void *stream),
	    (to, from, bytes, stream))
{
	streams__mark_end(OR_DEFAULT(stream));
	return next(to, from, bytes, stream);
}

STREAM_HOOK(cuStreamBeginCapture_v2, (void *stream, int mode), (stream, mode))
{
	streams__hold(OR_DEFAULT(stream));

	int result = next(stream, mode);

	streams__release(!result);
	/* The graph of a capture that failed is destroyed unseen, and its handle used again. */
	if (!result)
		graphs__forget(driver__capture(OR_DEFAULT(stream)).graph);
	return result;
}

STREAM_HOOK(cuStreamBeginCaptureToGraph,
	    (void *stream, void *graph, void *nodes, void *edges, size_t count, int mode),
	    (stream, graph, nodes, edges, count, mode))
{
	streams__hold(OR_DEFAULT(stream));

	int result = next(stream, graph, nodes, edges, count, mode);

	streams__release(!result);
	return result;
}

/* Some errors end the capture, and some do not. */
STREAM_HOOK(cuStreamEndCapture, (void *stream, void **graph), (stream, graph))
{
	bool was_capturing = driver__is_capturing(OR_DEFAULT(stream));
	int result = next(stream, graph);

	streams__hold(OR_DEFAULT(stream));
	streams__release(-(was_capturing && !driver__is_capturing(OR_DEFAULT(stream))));
	return result;
}

HOOK(cuStreamDestroy_v2, (void *stream), (stream))
{
	streams__hold(OR_DEFAULT(stream));
	streams__forget(stream);
	streams__release(0);
	return next(stream);
}

static void forget_context(const struct context *context)
{
	streams__forget_context(context);
	slot_reader__context_destroyed(context->handle);
	kernels__forget_all();
}

#define CONTEXT_HOOK(name, type, destroyed)                         \
	HOOK(name, (type which), (which))                           \
	{                                                           \
		streams__hold(NULL);                                \
		int result = next(which);                           \
		if (!result)                                        \
			contexts__sweep(destroyed, forget_context); \
		streams__release(0);                                \
		return result;                                      \
	}

CONTEXT_HOOK(cuCtxDestroy_v2, void *, which)
CONTEXT_HOOK(cuDevicePrimaryCtxReset_v2, int, NULL)
CONTEXT_HOOK(cuDevicePrimaryCtxRelease_v2, int, NULL)
