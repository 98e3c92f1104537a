#include "tests/attach/mock_runtime.h"

#include "base/cuda_driver.h"

#include <dlfcn.h>
#include <unistd.h>

#define OTHER_STREAM ((void *)3)

/* No argument here is a floating-point number, so one type serves for all functions. */
#define DRIVER(name, ...) call(#name, (const void *[6]){ __VA_ARGS__ })

static void *stream;
static void *executable;
static void *first_node;
static const struct mock_kernel *last_kernel;
static bool capturing;

static int call(const char *name, const void *const *with)
{
	int (*find)(const char *, void **, int, uint64_t, int *) =
		dlsym(dlopen(CUDA_DRIVER_LIBRARY, RTLD_NOW), "cuGetProcAddress_v2");
	int (*function)(const void *, const void *, const void *, const void *, const void *);

	find(name, (void **)&function, 13000, 0, NULL);
	return function(with[0], with[1], with[2], with[3], with[4]);
}

void mock_runtime__init(void)
{
	DRIVER(cuInit, NULL);
}

int mock_runtime__launch(const struct mock_kernel *kernel, void **parameters)
{
	const struct mock_launch_config config = { { 4, 1, 1 }, { 1024, 1, 1 }, 0, stream };

	last_kernel = kernel;
	return DRIVER(cuLaunchKernelEx, &config, kernel, (void *)parameters);
}

void mock_runtime__synchronize(void)
{
	DRIVER(cuStreamSynchronize, stream);
}

void mock_runtime__switch_stream(void)
{
	void *event = NULL;

	DRIVER(cuEventCreate, (void *)&event);
	DRIVER(cuEventRecord, event, stream);
	stream = stream ? NULL : OTHER_STREAM;
	DRIVER(cuStreamWaitEvent, stream, event);
	DRIVER(cuEventDestroy, event);
}

void mock_runtime__load_module(void)
{
	void *module;

	DRIVER(cuModuleLoadData, (void *)&module, "code");
}

void mock_runtime__unload_module(void)
{
	DRIVER(cuModuleUnload, last_kernel);
}

void mock_runtime__begin_capture(void)
{
	capturing = true;
	DRIVER(cuStreamBeginCapture, stream);
}

void mock_runtime__join_capture(void)
{
	stream = NULL;
	mock_runtime__begin_capture();
	DRIVER(cuStreamWaitEvent, OTHER_STREAM, NULL);
}

void mock_runtime__capture_aside(void)
{
	void *graph = NULL;

	DRIVER(cuStreamBeginCapture, MOCK_NON_BLOCKING_STREAM);
	DRIVER(cuStreamDestroy, MOCK_NON_BLOCKING_STREAM);
	DRIVER(cuStreamEndCapture, MOCK_NON_BLOCKING_STREAM, (void *)&graph);
	DRIVER(cuGraphDestroy, graph);
}

bool mock_runtime__is_capturing(void)
{
	return capturing;
}

static void *end_capture(void)
{
	void *graph = NULL;

	usleep(50000); /* long enough for the shim's threads to look in on the capture */
	DRIVER(cuStreamEndCapture, stream, (void *)&graph);
	capturing = false;
	return graph;
}

static void instantiate(void *graph, void *captured)
{
	void *nodes[MOCK_MAX_NODES] = { 0 };
	size_t count = MOCK_MAX_NODES;

	DRIVER(cuGraphDestroy, captured);
	DRIVER(cuGraphInstantiateWithFlags, (void *)&executable, graph);
	DRIVER(cuGraphGetNodes, graph, (void *)nodes, &count);
	first_node = nodes[0];
	DRIVER(cuGraphDestroy, graph);
}

void mock_runtime__instantiate_clone(void)
{
	void *captured = end_capture();
	void *clone = NULL;

	DRIVER(cuGraphClone, (void *)&clone, captured);
	instantiate(clone, captured);
}

void mock_runtime__instantiate_as_child(void)
{
	void *captured = end_capture();
	void *parent = NULL;
	void *node;

	DRIVER(cuGraphCreate, (void *)&parent);
	DRIVER(cuGraphAddChildGraphNode, (void *)&node, parent, NULL, NULL, captured);
	instantiate(parent, captured);
}

void mock_runtime__update(void)
{
	void *captured = end_capture();

	DRIVER(cuGraphExecUpdate, executable, captured);
	DRIVER(cuGraphDestroy, captured);
}

void mock_runtime__disable_first_node(void)
{
	DRIVER(cuGraphNodeSetEnabled, executable, first_node, NULL);
}

void mock_runtime__replay(void)
{
	DRIVER(cuGraphLaunch, executable, stream);
}
