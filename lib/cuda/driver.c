#include "driver.h"

#include "lib/runtime/error.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>

/* Two steps, so that cuda.h first turns a name into that of its current version. */
#define QUOTE(name) #name
#define SYMBOL_NAME(name) QUOTE(name)

struct epref_cuda epref_cuda;

static const char *load_problem;

static void load_once(void)
{
	void *library = dlopen("libcuda.so.1", RTLD_NOW);

	if (!library) {
		load_problem = "libcuda.so.1 is not installed";
		return;
	}
#define RESOLVE(name)                                        \
	epref_cuda.name = dlsym(library, SYMBOL_NAME(name)); \
	if (!epref_cuda.name)                                \
		load_problem = "the driver lacks " SYMBOL_NAME(name);
	DRIVER_FUNCTIONS(RESOLVE)
#undef RESOLVE
	if (!load_problem && epref_cuda.cuInit(0) != CUDA_SUCCESS)
		load_problem = "the driver finds no usable GPU";
}

int epref_cuda__load(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, load_once);
	return load_problem ? FAIL(-ENODEV, "cannot use CUDA: %s", load_problem) : 0;
}

int epref_cuda__check(struct epref_stream *stream, CUresult result, const char *api)
{
	const char *name = NULL;

	if (result == CUDA_SUCCESS)
		return 0;
	if (stream->cuda_error != (int)result) {
		for (struct stream_listener *at = stream->listeners; at; at = at->next)
			eptrace_ring__cuda_error(at->ring, (int)result, api);
	}
	if (!stream->cuda_error)
		stream->cuda_error = (int)result;
	epref_cuda.cuGetErrorName(result, &name);
	return FAIL(-EIO, "%s: CUDA error %d (%s)", api, (int)result, name ? name : "unknown");
}

int epref_cuda__zero(struct epref_stream *stream, void *memory, size_t bytes)
{
	int err = CUDA_CALL(stream, cuMemsetD8Async, (CUdeviceptr)memory, 0, bytes, stream->native);

	return err ? err : CUDA_CALL(stream, cuStreamSynchronize, stream->native);
}

int epref_gpu_count(void)
{
	int count = 0;

	if (epref_cuda__load() || epref_cuda.cuDeviceGetCount(&count) != CUDA_SUCCESS)
		return 0;
	return count;
}
