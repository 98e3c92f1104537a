#include "tests/attach/mock_cuda.h"

#include "base/cuda_driver.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

enum { NOT_FOUND = 500, NOT_SUPPORTED = 801, STREAMS = 8, FIRST_OWN_STREAM = 3 };

#define CONTEXT ((void *)0xc0)

static struct mock_stream streams[STREAMS];
static const struct mock_kernel mark_kernel = { .name = "eptrace_mark" };
static const struct mock_kernel *unloaded;
static _Atomic bool stalls;
static _Atomic int sticky_error;
static _Atomic bool next_event_is_slow;
static uint64_t captures;
static _Thread_local int capture_mode;

void mock_cuda__require(bool condition, const char *fault)
{
	if (condition)
		return;
	fprintf(stderr, "mock: %s\n", fault);
	abort();
}

/* A stream's handle is its number, and 0 to 2 are the default stream. */
struct mock_stream *mock_stream__of(void *handle)
{
	return &streams[(uintptr_t)handle < FIRST_OWN_STREAM ? 0 : (uintptr_t)handle % STREAMS];
}

void mock_stream__run(struct mock_stream *stream, const struct mock_kernel *kernel, uint32_t *word,
		      uint32_t mark)
{
	if (stream->capture)
		mock_graph__add_kernel(stream->capture, kernel, word, mark);
	else if (word && !stream->stalled_in)
		__atomic_store_n(word, mark, __ATOMIC_RELAXED);
	else if ((stalls || kernel->spins) && !stream->stalled_in)
		stream->stalled_in = kernel;
}

void mock_cuda__stall(void)
{
	stalls = true;
}

void mock_cuda__fail(int error)
{
	sticky_error = error;
}

void mock_cuda__slow_down_next_event(void)
{
	next_event_is_slow = true;
}

void mock_cuda__await_slow_event(void)
{
	while (next_event_is_slow)
		usleep(1000);
}

static void require_no_capture(void *handle)
{
	mock_cuda__require(!mock_stream__of(handle)->capture, "the capture was spoiled");
}

static void require_relaxed_capture(void)
{
	for (size_t i = 0; capture_mode != CUDA_CAPTURE_RELAXED && i < STREAMS; i++)
		mock_cuda__require(!streams[i].capture, "the capture was spoiled");
}

/* The mock libraries make some addresses up. */
static int copy(void *to, const void *from, size_t bytes)
{
	mock_cuda__require(!unloaded || (to != unloaded->bindings && from != unloaded->bindings),
			   "an unloaded module was touched");

	ssize_t copied = process_vm_readv(getpid(), &(struct iovec){ to, bytes }, 1,
					  &(struct iovec){ (void *)from, bytes }, 1, 0);

	/* As under qemu. */
	if (copied < 0 && errno == ENOSYS) {
		int memory = open("/proc/self/mem", O_RDONLY | O_CLOEXEC);

		copied = pread(memory, to, bytes, (off_t)from);
		close(memory);
	}
	return copied == (ssize_t)bytes ? 0 : CUDA_INVALID_VALUE;
}

/* The shim's stand-in for kernels without probes: by whether the launch begins a call. */
static void count_launch(const struct mock_kernel *kernel);
static struct eptrace_binding stand_in_bindings[EPTRACE_BINDING_CAPACITY];
static const struct mock_kernel stand_ins[] = {
	{ .name = "eptrace_mark", .bindings = stand_in_bindings, .replayed = count_launch },
	{ .name = "eptrace_mark", .replayed = count_launch },
};

static void count_launch(const struct mock_kernel *kernel)
{
	struct eptrace_probe probe = stand_in_bindings->probe;

	probe.phases = kernel == stand_ins ? EPTRACE_RECV : EPTRACE_SEND;
	if (stand_in_bindings->key > EPTRACE_KEY_RELEASED)
		eptrace_probe__end(
			&probe,
			(struct eptrace_frame){ NULL, eptrace_probe__enter(&probe, 0, 1).call },
			EPTRACE_DISPATCH, 0);
}

static void run_kernel(struct mock_stream *stream, const struct mock_kernel *kernel,
		       void **parameters)
{
	const bool marks = kernel == &mark_kernel, counts = kernel == stand_ins;

	if (counts)
		kernel += *(uint64_t *)parameters[0] != 0;
	mock_stream__run(stream, kernel, marks ? *(uint32_t **)parameters[0] : NULL,
			 marks ? *(uint32_t *)parameters[1] : 0);
	if (counts && !stream->capture && !stream->stalled_in)
		count_launch(kernel);
}

static bool runs_now(void *handle)
{
	require_no_capture(handle);
	return !mock_stream__of(handle)->stalled_in;
}

#pragma GCC visibility push(default)
#pragma GCC diagnostic ignored "-Wunused-parameter"

/* NOLINTBEGIN(misc-unused-parameters,readability-non-const-parameter) */
SUCCEEDS(cuInit, (unsigned flags), )
SUCCEEDS(cuDriverGetVersion, (int *version), *version = 13000)
SUCCEEDS(cuGetErrorName, (int code, const char **name), *name = "MOCK_ERROR")
SUCCEEDS(cuDeviceGetCount, (int *count), *count = 1)
SUCCEEDS(cuDeviceGetName, (char *name, int size, int device),
	 snprintf(name, size, "%s", getenv("MOCK_GPU_NAME") ? getenv("MOCK_GPU_NAME") : "Mock GPU"))
SUCCEEDS(cuDeviceGetAttribute, (int *value, int attribute, int device),
	 *value = (attribute == CUDA_ATTRIBUTE_DMA_BUF && getenv("MOCK_DMA_BUF")) ||
		  (attribute == CUDA_ATTRIBUTE_HOST_PAGE_TABLES && getenv("MOCK_HOST_PAGE_TABLES")))
SUCCEEDS(cuDeviceGetPCIBusId, (char *id, int size, int device), snprintf(id, size, "0000:1B:00.0"))
SUCCEEDS(cuDeviceGetUuid_v2, (char *uuid, int device), memset(uuid, 1, CUDA_UUID_BYTES))
SUCCEEDS(cuCtxGetCurrent, (void **context), *context = CONTEXT)
SUCCEEDS(cuCtxGetId, (void *context, uint64_t *id), *id = 1)
SUCCEEDS(cuCtxSetCurrent, (void *context), )
SUCCEEDS(cuCtxGetDevice, (int *device), *device = 0)

SUCCEEDS(cuStreamCreate, (uintptr_t * stream, unsigned flags), *stream = STREAMS - 1)
SUCCEEDS(cuStreamDestroy_v2, (void *stream), )
SUCCEEDS(cuStreamGetCtx, (void *stream, void **context), *context = CONTEXT)
SUCCEEDS(cuStreamGetFlags, (void *stream, unsigned *flags), require_no_capture(stream),
	 *flags = stream == MOCK_NON_BLOCKING_STREAM ? CUDA_STREAM_NON_BLOCKING : 0)
SUCCEEDS(cuStreamWriteValue32_v2, (void *stream, uint32_t *word, uint32_t value, unsigned flags),
	 if (runs_now(stream)) __atomic_store_n(word, value, __ATOMIC_RELAXED))
SUCCEEDS(cuStreamWriteValue64_v2, (void *stream, uint64_t *word, uint64_t value, unsigned flags),
	 if (runs_now(stream)) __atomic_store_n(word, value, __ATOMIC_RELAXED))
SUCCEEDS(cuStreamIsCapturing, (void *stream, int *status),
	 *status = mock_stream__of(stream)->capture != NULL)
SUCCEEDS(cuStreamGetCaptureInfo_v2,
	 (void *stream, int *status, uint64_t *id, void **graph, void *nodes, size_t *count),
	 *graph = mock_stream__of(stream)->capture, *status = *graph != NULL, *id = captures)
SUCCEEDS(cuStreamBeginCapture_v2, (void *stream, int mode), captures++,
	 mock_stream__of(stream)->capture = mock_graph__new())
SUCCEEDS(cuStreamEndCapture, (void *stream, void **graph),
	 *graph = mock_stream__of(stream)->capture, mock_stream__of(stream)->capture = NULL)

/* An event is the kernel that it lies behind for good, or NULL. */
typedef const struct mock_kernel *_Atomic mock_event;

SUCCEEDS(cuEventCreate, (mock_event * *event, unsigned flags), *event = calloc(1, sizeof(**event));
	 if (atomic_exchange(&next_event_is_slow, false)) usleep(MOCK_SLOW_EVENT_US))
SUCCEEDS(cuEventDestroy_v2, (void *event), free(event))
SUCCEEDS(cuEventRecord, (mock_event * event, void *stream), require_no_capture(stream),
	 *event = mock_stream__of(stream)->stalled_in)
/* A null event stands for one that was recorded in the default stream's capture. */
SUCCEEDS(cuStreamWaitEvent, (void *stream, mock_event *event, unsigned flags),
	 if (!event) mock_stream__of(stream)->capture = streams[0].capture;
	 else if (runs_now(stream)) mock_stream__of(stream)->stalled_in = *event)

SUCCEEDS(cuMemAlloc_v2, (void **memory, size_t bytes), *memory = malloc(bytes))
SUCCEEDS(cuMemFree_v2, (void *memory), free(memory))
SUCCEEDS(cuMemHostRegister_v2, (void *memory, size_t bytes, unsigned flags), )
SUCCEEDS(cuMemHostUnregister, (void *memory), )
SUCCEEDS(cuMemHostGetDevicePointer_v2, (void **device, void *host, unsigned flags), *device = host)
SUCCEEDS(cuMemGetAddressRange_v2, (uint64_t * base, size_t *bytes, uint64_t address),
	 *base = address, *bytes = UINT32_MAX)
SUCCEEDS(cuIpcGetMemHandle, (void *handle, uint64_t address), )

SUCCEEDS(cuModuleLoadData, (const void **module, const void *code), *module = code)
SUCCEEDS(cuModuleUnload, (const struct mock_kernel *module), unloaded = module)
SUCCEEDS(cuModuleGetFunction, (const void **function, void *module, const char *name),
	 *function = strstr(module, EPTRACE_BINDINGS_SYMBOL) ? stand_ins : &mark_kernel)
SUCCEEDS(cuFuncGetModule, (void **module, void *kernel), *module = kernel)
SUCCEEDS(cuFuncGetName, (const char **name, const struct mock_kernel *kernel), *name = kernel->name)
SUCCEEDS(cuLaunchKernelEx,
	 (const struct mock_launch_config *config, const struct mock_kernel *kernel,
	  void **parameters, void **extra),
	 mock_stream__run(mock_stream__of(config->stream), kernel, NULL, 0))
SUCCEEDS(cuLaunchKernel,
	 (const struct mock_kernel *kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z,
	  unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes, void *stream,
	  void **parameters, void **extra),
	 run_kernel(mock_stream__of(stream), kernel, parameters))

/* Only the supervisor asks for a context. */
int cuDevicePrimaryCtxRetain(void **context, int device)
{
	while (getenv("MOCK_FROZEN_GPU"))
		pause();
	return NOT_SUPPORTED;
}

int cuMemcpyDtoHAsync_v2(void *to, const void *from, size_t bytes, void *stream)
{
	return copy(to, from, bytes);
}

int cuMemcpyHtoDAsync_v2(void *to, const void *from, size_t bytes, void *stream)
{
	return copy(to, from, bytes);
}

int cuStreamSynchronize(void *stream)
{
	require_relaxed_capture();
	while (!sticky_error && !runs_now(stream))
		usleep(1000);
	return sticky_error;
}

/* As the real one, this hands out the driver's own functions, and their newest versions. */
int cuGetProcAddress_v2(const char *name, void **function, int version, uint64_t flags, int *status)
{
	/* Not RTLD_NEXT: before glibc 2.34, dlsym is in libdl, which may be loaded earlier. */
	void *(*find)(void *, const char *) = dlsym(dlopen("libdl.so.2", RTLD_LAZY), "dlsym");
	void *driver = dlopen(CUDA_DRIVER_LIBRARY, RTLD_LAZY | RTLD_NOLOAD);
	char symbol[64];

	snprintf(symbol, sizeof(symbol), "%s_v2", name);
	*function = find(driver, symbol) ? find(driver, symbol) : find(driver, name);
	return *function ? 0 : NOT_FOUND;
}
/* NOLINTEND(misc-unused-parameters,readability-non-const-parameter) */

int cuThreadExchangeStreamCaptureMode(int *mode)
{
	int old = capture_mode;

	capture_mode = *mode;
	*mode = old;
	return 0;
}

int cuEventQuery(const mock_event *event)
{
	require_relaxed_capture();
	return sticky_error ? sticky_error : *event ? CUDA_NOT_READY : 0;
}

int cuFuncGetParamInfo(const struct mock_kernel *kernel, size_t index, size_t *offset,
		       size_t *bytes)
{
	if (index >= MOCK_MAX_PARAMETERS || !kernel->parameter_bytes[index])
		return CUDA_INVALID_VALUE;
	*offset = *bytes = 0;
	for (size_t i = 0; i <= index; i++) {
		size_t end = *offset + *bytes;

		*bytes = kernel->parameter_bytes[i];
		*offset = (end + *bytes - 1) / *bytes * *bytes;
	}
	return 0;
}

int cuModuleGetGlobal_v2(void **address, size_t *bytes, const struct mock_kernel *kernel,
			 const char *name)
{
	const char *own = getenv("MOCK_BINDINGS_SYMBOL");

	if (kernel->records_only_its_start && !strcmp(name, EPTRACE_START_ONLY_SYMBOL))
		return 0;
	if (!kernel->bindings || strcmp(name, own ? own : EPTRACE_BINDINGS_SYMBOL) != 0)
		return NOT_FOUND;
	*address = kernel->bindings;
	*bytes = EPTRACE_BINDING_CAPACITY * sizeof(*kernel->bindings);
	return 0;
}
