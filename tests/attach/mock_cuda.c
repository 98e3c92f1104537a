#include "tests/attach/mock_cuda.h"

#include "tracer/ring/cuda_driver.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { NOT_FOUND = 500, NOT_READY = 600 };

static _Atomic bool stalled;
static _Atomic bool capturing;
static _Atomic int sticky_error;
static uint64_t captures;
static char graphs[3][64]; /* captured, cloned and instantiated, for each capture */
static _Thread_local int capture_mode;

static void check_capture_is_safe(bool safe)
{
	if (capturing && !safe) {
		fputs("mock: the capture was spoiled\n", stderr);
		abort();
	}
}

int cuLaunchKernelEx(const uint32_t *config, const struct mock_kernel *kernel, void **parameters,
		     void **extra)
{
	const void *given[] = { config, kernel, parameters, extra };

	return mock_cupti__call("cuLaunchKernelEx", given, kernel->name, 0);
}

void mock_cuda__load_module(void)
{
	mock_cupti__module_loaded();
}

int mock_cuda__synchronize(void)
{
	return mock_cupti__call("cuStreamSynchronize", NULL, NULL, sticky_error);
}

void mock_cuda__begin_capture(void)
{
	captures++;
	capturing = true;
}

bool mock_cuda__is_capturing(void)
{
	return capturing;
}

void *mock_cuda__end_capture(void)
{
	void *captured = &graphs[0][captures];
	void *clone = &graphs[1][captures];
	void *executable = &graphs[2][captures];

	capturing = false;
	mock_cupti__call("cuGraphClone", (void *[]){ (void *)&clone, captured }, NULL, 0);
	mock_cupti__call("cuGraphDestroy", (void *[]){ captured }, NULL, 0);
	mock_cupti__call("cuGraphInstantiateWithFlags", (void *[]){ (void *)&executable, clone },
			 NULL, 0);
	mock_cupti__call("cuGraphDestroy", (void *[]){ clone }, NULL, 0);
	return executable;
}

void mock_cuda__replay(void *executable)
{
	mock_cupti__call("cuGraphLaunch", (void *[]){ executable, NULL }, NULL, 0);
}

void mock_cuda__stall(void)
{
	stalled = true;
}

void mock_cuda__fail(int error)
{
	sticky_error = error;
}

/* Defines a function of the driver's whose result is always 0. */
#define SUCCEEDS(name, parameters, ...) \
	int name parameters             \
	{                               \
		__VA_ARGS__;            \
		return 0;               \
	}

#pragma GCC visibility push(default)
#pragma GCC diagnostic ignored "-Wunused-parameter"

/* NOLINTBEGIN(misc-unused-parameters,readability-non-const-parameter) */
SUCCEEDS(cuInit, (unsigned flags), )
SUCCEEDS(cuDriverGetVersion, (int *version), *version = 13000)
SUCCEEDS(cuGetErrorName, (int code, const char **name), *name = "MOCK_ERROR")
SUCCEEDS(cuDeviceGetCount, (int *count), *count = 1)
SUCCEEDS(cuDeviceGetName, (char *name, int size, int device), snprintf(name, size, "Mock GPU"))
SUCCEEDS(cuCtxGetCurrent, (void **context), *context = MOCK_CONTEXT)
SUCCEEDS(cuCtxGetId, (void *context, uint64_t *id), *id = 1)
SUCCEEDS(cuCtxSetCurrent, (void *context), )
SUCCEEDS(cuCtxGetDevice, (int *device), *device = 0)
SUCCEEDS(cuStreamCreate, (void **stream, unsigned flags), *stream = (void *)stream)
SUCCEEDS(cuStreamDestroy_v2, (void *stream), )
SUCCEEDS(cuStreamSynchronize, (void *stream),
	 check_capture_is_safe(capture_mode == CUDA_CAPTURE_RELAXED))
SUCCEEDS(cuMemAlloc_v2, (void **memory, size_t bytes), *memory = malloc(bytes))
SUCCEEDS(cuMemFree_v2, (void *memory), free(memory))
SUCCEEDS(cuMemHostRegister_v2, (void *memory, size_t bytes, unsigned flags), )
SUCCEEDS(cuMemHostUnregister, (void *memory), )
SUCCEEDS(cuMemHostGetDevicePointer_v2, (void **device, void *host, unsigned flags), *device = host)
SUCCEEDS(cuMemcpyAsync, (void *to, void *from, size_t bytes, void *stream), memcpy(to, from, bytes))
SUCCEEDS(cuMemcpyHtoDAsync_v2, (void *to, void *from, size_t bytes, void *stream),
	 memcpy(to, from, bytes))
SUCCEEDS(cuEventCreate, (_Atomic bool **pending, unsigned flags), *pending = calloc(1, 1))
SUCCEEDS(cuEventDestroy_v2, (void *pending), free(pending))
SUCCEEDS(cuEventRecord, (_Atomic bool *pending, void *stream), check_capture_is_safe(false),
	 *pending = stalled)
SUCCEEDS(cuFuncGetModule, (void **module, void *kernel), *module = kernel)
SUCCEEDS(cuFuncGetName, (const char **name, const struct mock_kernel *kernel), *name = kernel->name)
SUCCEEDS(cuFuncGetParamInfo,
	 (const struct mock_kernel *kernel, size_t index, size_t *offset, size_t *bytes),
	 *bytes = kernel->first_parameter_bytes)
SUCCEEDS(cuStreamGetCaptureInfo_v2,
	 (void *stream, int *status, uint64_t *id, void **graph, void *nodes, size_t *count),
	 *status = capturing, *id = captures, *graph = &graphs[0][captures])
/* NOLINTEND(misc-unused-parameters,readability-non-const-parameter) */

int cuThreadExchangeStreamCaptureMode(int *mode)
{
	int old = capture_mode;

	capture_mode = *mode;
	*mode = old;
	return 0;
}

int cuEventQuery(const _Atomic bool *pending)
{
	int result = *pending ? NOT_READY : 0;

	check_capture_is_safe(capture_mode == CUDA_CAPTURE_RELAXED);
	return mock_cupti__call("cuEventQuery", NULL, NULL, sticky_error ? sticky_error : result);
}

int cuModuleGetGlobal_v2(void **address, size_t *bytes, const struct mock_kernel *kernel,
			 const char *name)
{
	*address = kernel->bindings;
	*bytes = EPTRACE_BINDING_CAPACITY * sizeof(*kernel->bindings);
	return kernel->bindings && !strcmp(name, EPTRACE_BINDINGS_SYMBOL) ? 0 : NOT_FOUND;
}
