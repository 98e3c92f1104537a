#include "tracer/attach/shim/driver.h"

#include "tracer/ring/cuda_driver.h"

#include <dlfcn.h>

enum {
	NOT_INITIALIZED = 3,
	CAPTURE_ACTIVE = 1,
	EVENT_DISABLE_TIMING = 2,
};

/* Unlike those in cuda_driver.h, any of these may be missing from an older driver. */
#define DRIVER_FUNCTIONS(X)                                                                    \
	X(cuCtxGetCurrent, (void **context))                                                   \
	X(cuCtxGetId, (void *context, uint64_t *id))                                           \
	X(cuCtxSetCurrent, (void *context))                                                    \
	X(cuEventCreate, (void **event, unsigned flags))                                       \
	X(cuEventDestroy_v2, (void *event))                                                    \
	X(cuEventQuery, (void *event))                                                         \
	X(cuEventRecord, (void *event, void *stream))                                          \
	X(cuFuncGetModule, (void **module, void *function))                                    \
	X(cuFuncGetName, (const char **name, void *function))                                  \
	X(cuFuncGetParamInfo, (void *function, size_t index, size_t *offset, size_t *bytes))   \
	X(cuKernelGetFunction, (void **function, void *kernel))                                \
	X(cuMemcpyAsync, (uint64_t to, uint64_t from, size_t bytes, void *stream))             \
	X(cuModuleGetGlobal_v2,                                                                \
	  (uint64_t * address, size_t * bytes, void *module, const char *name))                \
	X(cuStreamCreate, (void **stream, unsigned flags))                                     \
	X(cuStreamDestroy_v2, (void *stream))                                                  \
	X(cuStreamGetCaptureInfo_v2,                                                           \
	  (void *stream, int *status, uint64_t *id, void **graph, void *nodes, size_t *count)) \
	X(cuStreamSynchronize, (void *stream))                                                 \
	X(cuThreadExchangeStreamCaptureMode, (int *mode))

/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define DECLARE(name, parameters) int(*name) parameters;
#define RESOLVE(name, parameters) cuda.name = dlsym(library, #name);

static struct {
	DRIVER_FUNCTIONS(DECLARE)
} cuda;

static _Thread_local bool own_call;

static int end_own_call(int result)
{
	own_call = false;
	return result;
}

#define CALL(name, ...) \
	(own_call = true, end_own_call(cuda.name ? cuda.name(__VA_ARGS__) : NOT_INITIALIZED))

void driver__load(void)
{
	void *library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);

	if (library) {
		DRIVER_FUNCTIONS(RESOLVE)
	}
}

bool driver__is_own_call(void)
{
	return own_call;
}

void *driver__current_context(void)
{
	void *context = NULL;

	CALL(cuCtxGetCurrent, &context);
	return context;
}

int driver__context_id(void *context, uint64_t *id)
{
	return CALL(cuCtxGetId, context, id);
}

struct stream_capture driver__capture(void *stream)
{
	struct stream_capture capture = { 0 };
	int status = 0;

	if (CALL(cuStreamGetCaptureInfo_v2, stream, &status, &capture.id, &capture.graph, NULL,
		 NULL) ||
	    status != CAPTURE_ACTIVE)
		return (struct stream_capture){ 0 };
	capture.id++; /* the driver does not promise that its ids start above 0 */
	return capture;
}

int driver__create_event(void **event)
{
	return CALL(cuEventCreate, event, EVENT_DISABLE_TIMING);
}

int driver__record_event(void *event, void *stream)
{
	return CALL(cuEventRecord, event, stream);
}

int driver__destroy_event(void *event)
{
	return CALL(cuEventDestroy_v2, event);
}

/* In any other mode, a query or a wait would spoil a capture in progress. Returns the old mode. */
static int swap_capture_mode(int mode)
{
	CALL(cuThreadExchangeStreamCaptureMode, &mode);
	return mode;
}

int driver__enter_context(void *context)
{
	return CALL(cuCtxSetCurrent, context);
}

int driver__query_event(void *event)
{
	int mode = swap_capture_mode(CUDA_CAPTURE_RELAXED);
	int result = CALL(cuEventQuery, event);

	swap_capture_mode(mode);
	return result;
}

static int copy(uint64_t to, uint64_t from, size_t bytes)
{
	int mode = swap_capture_mode(CUDA_CAPTURE_RELAXED);
	void *stream;
	int result = CALL(cuStreamCreate, &stream, CUDA_STREAM_NON_BLOCKING);

	if (!result) {
		result = CALL(cuMemcpyAsync, to, from, bytes, stream);
		if (!result)
			result = CALL(cuStreamSynchronize, stream);
		CALL(cuStreamDestroy_v2, stream);
	}
	swap_capture_mode(mode);
	return result;
}

int driver__read(void *to, uint64_t from, size_t bytes)
{
	return copy((uintptr_t)to, from, bytes);
}

int driver__write(uint64_t to, const void *from, size_t bytes)
{
	return copy(to, (uintptr_t)from, bytes);
}

int driver__find_variable(void *function, const char *name, uint64_t *address, size_t *bytes)
{
	int mode = swap_capture_mode(CUDA_CAPTURE_RELAXED);
	void *module = NULL;
	int result = CALL(cuFuncGetModule, &module, function);

	/* The CUDA runtime launches a CUkernel, which stands for a function in each context. */
	if (result && !CALL(cuKernelGetFunction, &function, function))
		result = CALL(cuFuncGetModule, &module, function);
	if (!result)
		result = CALL(cuModuleGetGlobal_v2, address, bytes, module, name);
	swap_capture_mode(mode);
	return result;
}

const char *driver__kernel_name(void *function)
{
	const char *name = NULL;

	return CALL(cuFuncGetName, &name, function) || !name ? "" : name;
}

size_t driver__first_parameter_bytes(void *function)
{
	size_t offset;
	size_t bytes = 0;

	return CALL(cuFuncGetParamInfo, function, 0, &offset, &bytes) ? 0 : bytes;
}
