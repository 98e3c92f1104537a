#include "backend.h"
#include "error.h"

#include <errno.h>
#include <stdlib.h>

#ifndef HAVE_CUDA
int epref_gpu_count(void)
{
	return 0;
}
#endif

static const struct backend *find_backend(enum epref_backend kind)
{
#ifdef HAVE_CUDA
	if (kind == EPREF_CUDA)
		return &epref_cuda_backend;
#endif
	return kind == EPREF_CPU ? &epref_cpu_backend : NULL;
}

int epref_stream__open(enum epref_backend backend, int gpu, struct epref_stream **stream)
{
	struct epref_stream *opened;
	int err;

	*stream = NULL;
	if (!find_backend(backend))
		return FAIL(-ENOTSUP, "this build has no cuda back end: nvcc was not found");
	opened = calloc(1, sizeof(*opened));
	if (!opened)
		return FAIL(-ENOMEM, "no memory for a stream");
	opened->backend = find_backend(backend);
	err = opened->backend->open(opened, gpu);
	if (err) {
		epref_stream__close(opened);
		return err;
	}
	*stream = opened;
	return 0;
}

void epref_stream__close(struct epref_stream *stream)
{
	if (!stream)
		return;
	epref_graph__destroy(stream->capture);
	if (stream->backend->gpu)
		stream->backend->gpu->close(stream);
	free(stream);
}

void epref_stream__listen(struct epref_stream *stream, struct stream_listener *listener)
{
	listener->next = stream->listeners;
	stream->listeners = listener;
}

void epref_stream__unlisten(struct epref_stream *stream, struct stream_listener *listener)
{
	struct stream_listener **link = &stream->listeners;

	while (*link && *link != listener)
		link = &(*link)->next;
	if (*link)
		*link = listener->next;
}

void *epref_stream__alloc(struct epref_stream *stream, size_t bytes)
{
	if (stream->capture)
		return FAIL(NULL, "memory cannot be allocated during a capture");
	return stream->backend->alloc(stream, bytes ? bytes : 1);
}

void epref_stream__free(struct epref_stream *stream, void *memory)
{
	if (memory)
		stream->backend->free(stream, memory);
}

int epref_stream__copy(struct epref_stream *stream, void *to, const void *from, size_t bytes)
{
	return bytes ? stream->backend->copy(stream, to, from, bytes) : 0;
}

static int drain(struct epref_stream *stream, bool wait)
{
	if (stream->capture)
		return FAIL(-EBUSY, "a stream cannot be waited for during a capture");
	return stream->backend->drain(stream, wait);
}

int epref_stream__sync(struct epref_stream *stream)
{
	return drain(stream, true);
}

int epref_stream__query(struct epref_stream *stream)
{
	return drain(stream, false);
}

/* Drains first: a copy of host memory that waits inside the driver can hold up other threads. */
static int copy_now(struct epref_stream *stream, void *to, const void *from, size_t bytes)
{
	int err = epref_stream__sync(stream);

	if (!err)
		err = epref_stream__copy(stream, to, from, bytes);
	return err ? err : epref_stream__sync(stream);
}

int epref_stream__write(struct epref_stream *stream, void *to, const void *host, size_t bytes)
{
	return copy_now(stream, to, host, bytes);
}

int epref_stream__read(struct epref_stream *stream, void *host, const void *from, size_t bytes)
{
	return copy_now(stream, host, from, bytes);
}

int epref_stream__cuda_error(const struct epref_stream *stream)
{
	return stream->cuda_error;
}

void *epref_stream__native(const struct epref_stream *stream)
{
	return stream->native;
}

int epref_stream__begin_capture(struct epref_stream *stream)
{
	struct epref_graph *graph;
	int err;

	if (stream->capture)
		return FAIL(-EBUSY, "the stream is already capturing");
	graph = calloc(1, sizeof(*graph));
	if (!graph)
		return FAIL(-ENOMEM, "no memory for a graph");
	graph->stream = stream;
	graph->id = ++stream->capture_count;
	err = stream->backend->begin_capture(graph);
	if (err)
		free(graph);
	else
		stream->capture = graph;
	return err;
}

int epref_stream__end_capture(struct epref_stream *stream, struct epref_graph **graph)
{
	struct epref_graph *captured = stream->capture;
	int err;

	*graph = NULL;
	if (!captured)
		return FAIL(-EINVAL, "the stream is not capturing");
	stream->capture = NULL;
	err = stream->backend->end_capture(captured);
	if (err)
		epref_graph__destroy(captured);
	else
		*graph = captured;
	return err;
}

int epref_graph__launch(struct epref_graph *graph)
{
	struct epref_stream *stream = graph->stream;

	if (stream->capture)
		return FAIL(-EBUSY, "a graph cannot be launched during a capture");
	if (stream->failure)
		return 0;
	for (struct stream_listener *at = stream->listeners; at; at = at->next)
		eptrace_ring__replay(at->ring, graph->id);
	return stream->backend->launch_graph(graph);
}

void epref_graph__destroy(struct epref_graph *graph)
{
	if (!graph)
		return;
	for (struct stream_listener *at = graph->stream->listeners; at; at = at->next)
		eptrace_ring__forget_capture(at->ring, graph->id);
	graph->stream->backend->destroy_graph(graph);
	free(graph);
}
