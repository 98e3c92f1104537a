/* Work runs at once in the calling thread, or is kept in a list while a graph is captured. */
#include "backend.h"
#include "error.h"

#include <errno.h>
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

#define ALIGNMENT 128U

/* One of the two functions is set. Only the library's own work can fail. */
struct work {
	int (*own)(const void *argument);
	void (*callers)(const void *argument);
};

struct node {
	struct node *next;
	struct work work;
	alignas(max_align_t) char argument[];
};

struct node_list {
	struct node *first;
	struct node **end;
};

struct copy {
	void *to;
	const void *from;
	size_t bytes;
};

static void run(struct epref_stream *stream, struct work work, const void *argument)
{
	if (stream->failure)
		return;
	if (work.own)
		stream->failure = work.own(argument);
	else if (work.callers)
		work.callers(argument);
}

static int enqueue(struct epref_stream *stream, struct work work, const void *argument,
		   size_t bytes)
{
	struct node_list *list;
	struct node *node;

	if (!stream->capture) {
		run(stream, work, argument);
		return 0;
	}
	node = calloc(1, sizeof(*node) + bytes);
	if (!node)
		return FAIL(-ENOMEM, "no memory for a graph");
	node->work = work;
	if (bytes)
		memcpy(node->argument, argument, bytes);
	list = stream->capture->work;
	*list->end = node;
	list->end = &node->next;
	return 0;
}

int epref_stream__run(struct epref_stream *stream, void (*work)(const void *argument),
		      const void *argument, size_t bytes)
{
	if (stream->backend != &epref_cpu_backend)
		return FAIL(-ENOTSUP, "only a cpu stream runs host functions");
	return enqueue(stream, (struct work){ .callers = work }, argument, bytes);
}

static int cpu_open(struct epref_stream *stream, int gpu)
{
	(void)stream;
	(void)gpu;
	return 0;
}

static void *cpu_alloc(struct epref_stream *stream, size_t bytes)
{
	void *memory;

	(void)stream;
	if (posix_memalign(&memory, ALIGNMENT, bytes))
		return FAIL(NULL, "no memory for %zu bytes", bytes);
	return memset(memory, 0, bytes);
}

static void cpu_free(struct epref_stream *stream, void *memory)
{
	(void)stream;
	free(memory);
}

static int run_copy(const void *argument)
{
	const struct copy *copy = argument;

	memmove(copy->to, copy->from, copy->bytes);
	return 0;
}

static int cpu_copy(struct epref_stream *stream, void *to, const void *from, size_t bytes)
{
	struct copy copy = { to, from, bytes };

	return enqueue(stream, (struct work){ .own = run_copy }, &copy, sizeof(copy));
}

static int cpu_drain(struct epref_stream *stream, bool wait)
{
	(void)wait;
	if (stream->failure == -ETIMEDOUT)
		return FAIL(stream->failure, "a call timed out");
	return stream->failure ? FAIL(stream->failure, "the protocol did not allow a call") : 0;
}

static int cpu_begin_capture(struct epref_graph *graph)
{
	struct node_list *list = calloc(1, sizeof(*list));

	if (!list)
		return FAIL(-ENOMEM, "no memory for a graph");
	list->end = &list->first;
	graph->work = list;
	return 0;
}

static int cpu_end_capture(struct epref_graph *graph)
{
	(void)graph;
	return 0;
}

static int cpu_launch_graph(struct epref_graph *graph)
{
	const struct node_list *list = graph->work;

	for (const struct node *node = list->first; node; node = node->next)
		run(graph->stream, node->work, node->argument);
	return 0;
}

static void cpu_destroy_graph(struct epref_graph *graph)
{
	struct node_list *list = graph->work;

	for (struct node *node = list->first, *next; node; node = next) {
		next = node->next;
		free(node);
	}
	free(list);
}

static int run_launch(const void *args)
{
	return launch_args__run_on_cpu(args);
}

static int cpu_launch(struct epref_stream *stream, const struct kernels *kernels,
		      const struct launch_args *args, uint32_t blocks)
{
	(void)kernels;
	(void)blocks;
	return enqueue(stream, (struct work){ .own = run_launch }, args, sizeof(*args));
}

const struct backend epref_cpu_backend = {
	.kind = EPREF_CPU,
	.open = cpu_open,
	.alloc = cpu_alloc,
	.free = cpu_free,
	.copy = cpu_copy,
	.drain = cpu_drain,
	.begin_capture = cpu_begin_capture,
	.end_capture = cpu_end_capture,
	.launch_graph = cpu_launch_graph,
	.destroy_graph = cpu_destroy_graph,
	.launch = cpu_launch,
};
