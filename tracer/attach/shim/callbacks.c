#include "tracer/attach/shim/callbacks.h"

#include "tracer/attach/shim/call.h"
#include "tracer/attach/shim/driver.h"
#include "tracer/attach/shim/graphs.h"
#include "tracer/attach/shim/recent_kernels.h"
#include "tracer/attach/shim/registry.h"
#include "tracer/ring/cuda_driver.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#define STREAM_PER_THREAD ((void *)2)

enum { MAX_CALLBACK_ID = 2048 };

/* The parameters of the driver's functions, as far as they are read. */
struct launch_parameters {
	void *function;
	uint32_t grid[3];
	uint32_t block[3];
	uint32_t shared_bytes;
	void *stream;
	void **arguments;
	void **extra; /* absent from cuLaunchCooperativeKernel() */
};

struct launch_ex_parameters {
	const struct launch_config *config;
	void *function;
	void **arguments;
	void **extra;
};

/* Those of the graph functions are all as wide as a pointer, so they go by their position. */
static void *parameter(const struct cupti_api_call *call, size_t position)
{
	return ((void *const *)call->parameters)[position];
}

static void see_launch(const struct cupti_api_call *call, struct kernel_launch launch,
		       const uint32_t grid[3])
{
	launch.name = call->kernel_name ? call->kernel_name : "";
	launch.blocks = grid[0] * grid[1] * grid[2];
	recent_kernels__add(call->context, launch.stream, launch.name);
	call__see_launch(&launch);
}

static void before_launch(const struct cupti_api_call *call)
{
	const struct launch_parameters *given = call->parameters;
	struct kernel_launch launch = {
		.function = given->function,
		.stream = given->stream,
		.parameters = given->arguments,
	};

	if (!launch.parameters && !strstr(call->name, "Cooperative"))
		launch.extra = given->extra;
	see_launch(call, launch, given->grid);
}

static void before_launch_ex(const struct cupti_api_call *call)
{
	const struct launch_ex_parameters *given = call->parameters;

	if (given->config)
		see_launch(call,
			   (struct kernel_launch){ .function = given->function,
						   .stream = given->config->stream,
						   .parameters = given->arguments,
						   .extra = given->extra },
			   given->config->grid);
}

static void *graph_stream(const struct cupti_api_call *call)
{
	void *stream = parameter(call, 1);

	return !stream && strstr(call->name, "_ptsz") ? STREAM_PER_THREAD : stream;
}

static void before_graph_launch(const struct cupti_api_call *call)
{
	recent_kernels__add(call->context, graph_stream(call), "(a graph)");
	graphs__replay(parameter(call, 0));
}

static void after_graph_launch(const struct cupti_api_call *call)
{
	graphs__replayed(parameter(call, 0), graph_stream(call));
}

static void before_graph_destroy(const struct cupti_api_call *call)
{
	graphs__forget(parameter(call, 0));
}

static void replace_graph(const void *made, const void *source)
{
	graphs__forget(made);
	graphs__copy(made, source);
}

static void after_graph_made(const struct cupti_api_call *call)
{
	if (!*call->result)
		replace_graph(*(void **)parameter(call, 0), parameter(call, 1));
}

static void after_graph_update(const struct cupti_api_call *call)
{
	if (!*call->result)
		replace_graph(parameter(call, 0), parameter(call, 1));
}

static void after_child_graph_added(const struct cupti_api_call *call)
{
	if (!*call->result)
		graphs__copy(parameter(call, 1), parameter(call, 4));
}

/* The first match counts. One with no handlers is there for the errors that it may return. */
static const struct interest {
	const char *pattern;
	void (*before)(const struct cupti_api_call *call);
	void (*after)(const struct cupti_api_call *call);
} interests[] = {
	{ "cuLaunchKernel?(_ptsz)", before_launch, NULL },
	{ "cuLaunchCooperativeKernel?(_ptsz)", before_launch, NULL },
	{ "cuLaunchKernelEx?(_ptsz)", before_launch_ex, NULL },
	{ "cuGraphLaunch?(_ptsz)", before_graph_launch, after_graph_launch },
	{ "cuGraph?(Exec)Destroy", before_graph_destroy, NULL },
	{ "cuGraph@(Instantiate*|Clone)", NULL, after_graph_made },
	{ "cuGraphExecUpdate*", NULL, after_graph_update },
	{ "cuGraphAddChildGraphNode", NULL, after_child_graph_added },
	{ "cu@(Ctx|Stream|Event)@(Synchronize|Query)*", NULL, NULL },
	{ "cuMem@(cpy|set|Alloc|Free)*", NULL, NULL },
	{ "cu@(ModuleLoad|LibraryLoad|StreamWaitEvent)*", NULL, NULL },
};

static const struct interest *interest_of[MAX_CALLBACK_ID];

static const struct interest *find_interest(const char *name)
{
	for (size_t i = 0; i < sizeof(interests) / sizeof(interests[0]); i++) {
		if (!fnmatch(interests[i].pattern, name, FNM_EXTMATCH))
			return &interests[i];
	}
	return NULL;
}

/* Going by name takes in the variants of a function that later releases add. */
int callbacks__enable(const struct cupti_library *cupti, void *subscriber)
{
	for (uint32_t id = 1; id < MAX_CALLBACK_ID; id++) {
		const char *name = NULL;

		if (cupti->callback_name(CUPTI_DRIVER_DOMAIN, id, &name) || !name)
			continue;
		interest_of[id] = find_interest(name);

		int result =
			interest_of[id] ? cupti->enable(1, subscriber, CUPTI_DRIVER_DOMAIN, id) : 0;

		if (result)
			return result;
	}
	return cupti->enable(1, subscriber, CUPTI_RESOURCE_DOMAIN, CUPTI_MODULE_LOADED);
}

static void record_error(struct group *group, const void *argument)
{
	const struct cupti_api_call *call = argument;

	recent_kernels__record(group);
	eptrace_ring__cuda_error(group->ring, *call->result, call->name);
}

static void record_module(struct group *group, const void *argument)
{
	const struct cupti_module *module = argument;
	struct eptrace_host_event event = { .kind = EPTRACE_MODULE_LOAD };

	snprintf(event.body.other.name, sizeof(event.body.other.name), "module %u, %zu bytes",
		 module->id, module->bytes);
	eptrace_ring__event(group->ring, &event);
}

static void handle_driver_call(const struct interest *interest, const struct cupti_api_call *call)
{
	if (!call->returned) {
		if (interest->before)
			interest->before(call);
		return;
	}
	if (interest->after)
		interest->after(call);
	if (*call->result && cuda_error__is_fatal(*call->result))
		registry__visit(call->context, record_error, call);
}

void callbacks__handle(uint32_t domain, uint32_t id, const void *data)
{
	const struct cupti_resource *resource = data;

	if (domain == CUPTI_DRIVER_DOMAIN) {
		if (id < MAX_CALLBACK_ID && interest_of[id] && !driver__is_own_call())
			handle_driver_call(interest_of[id], data);
	} else if (domain == CUPTI_RESOURCE_DOMAIN && id == CUPTI_MODULE_LOADED) {
		registry__visit(resource->context, record_module, resource->module);
	}
}
