#include "tracer/attach/shim/driver.h"

const struct cuda_driver *_Atomic cuda;

bool driver__load(void)
{
	if (!cuda)
		cuda = cuda_driver__if_loaded();
	return cuda;
}

void *driver__current_context(void)
{
	void *context = NULL;

	cuda->cuCtxGetCurrent(&context);
	return context;
}

bool driver__context_lives(void *context, uint64_t id)
{
	uint64_t now = 0;
	int result = cuda->cuCtxGetId(context, &now);

	return result ? result != CUDA_CONTEXT_DESTROYED && result != CUDA_INVALID_CONTEXT
		      : now == id;
}

bool driver__is_capturing(void *stream)
{
	int status = 0;

	return cuda->cuStreamIsCapturing(stream, &status) == CUDA_CAPTURE_IMPLICIT || status;
}

struct stream_capture driver__capture(void *stream)
{
	struct stream_capture capture = { 0 };
	int status = 0;

	if (cuda->cuStreamGetCaptureInfo(stream, &status, &capture.id, &capture.graph, NULL,
					 NULL) ||
	    status != CUDA_CAPTURE_ACTIVE)
		return (struct stream_capture){ 0 };
	capture.id++; /* the driver does not promise that its ids start above 0 */
	return capture;
}

bool driver__is_blocking(void *stream)
{
	unsigned flags = 0;

	return cuda->cuStreamGetFlags(stream, &flags) || !(flags & CUDA_STREAM_NON_BLOCKING);
}

static int copy(void *to_host, const void *from_host, uint64_t device, size_t bytes)
{
	struct cuda_thread_state before = cuda_driver__enter(cuda, driver__current_context());
	void *stream;
	int result = cuda->cuStreamCreate(&stream, CUDA_STREAM_NON_BLOCKING);

	if (!result) {
		result = to_host ? cuda->cuMemcpyDtoHAsync(to_host, device, bytes, stream)
				 : cuda->cuMemcpyHtoDAsync(device, from_host, bytes, stream);
		if (!result)
			result = cuda->cuStreamSynchronize(stream);
		cuda->cuStreamDestroy(stream);
	}
	cuda_driver__leave(cuda, before);
	return result;
}

int driver__read(void *to, uint64_t from, size_t bytes)
{
	return copy(to, NULL, from, bytes);
}

int driver__write(uint64_t to, const void *from, size_t bytes)
{
	return copy(NULL, from, to, bytes);
}

void *driver__module_of(void *function)
{
	void *module = NULL;

	if (cuda->cuFuncGetModule(&module, function) &&
	    !cuda->cuKernelGetFunction(&function, function))
		cuda->cuFuncGetModule(&module, function);
	return module;
}

const char *driver__kernel_name(void *function)
{
	const char *name = NULL;

	if (cuda->cuFuncGetName(&name, function) && cuda->cuKernelGetName(&name, function))
		return "";
	return name ? name : "";
}

bool driver__parameter(void *function, size_t index, size_t *offset, size_t *bytes)
{
	return !cuda->cuFuncGetParamInfo(function, index, offset, bytes) ||
	       !cuda->cuKernelGetParamInfo(function, index, offset, bytes);
}
