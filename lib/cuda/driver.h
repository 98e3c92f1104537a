/* The CUDA driver, loaded at run time. */
#ifndef LIB_CUDA_DRIVER_H
#define LIB_CUDA_DRIVER_H

#include "lib/runtime/backend.h"

#include <cuda.h>

#define DRIVER_FUNCTIONS(F)               \
	F(cuCtxEnablePeerAccess)          \
	F(cuCtxSetCurrent)                \
	F(cuDeviceGet)                    \
	F(cuDeviceGetAttribute)           \
	F(cuDeviceGetCount)               \
	F(cuDeviceGetPCIBusId)            \
	F(cuDevicePrimaryCtxRelease)      \
	F(cuDevicePrimaryCtxRetain)       \
	F(cuGetErrorName)                 \
	F(cuGraphDestroy)                 \
	F(cuGraphExecDestroy)             \
	F(cuGraphInstantiateWithFlags)    \
	F(cuGraphLaunch)                  \
	F(cuInit)                         \
	F(cuIpcCloseMemHandle)            \
	F(cuIpcGetMemHandle)              \
	F(cuIpcOpenMemHandle)             \
	F(cuLaunchKernel)                 \
	F(cuMemAddressFree)               \
	F(cuMemAddressReserve)            \
	F(cuMemAlloc)                     \
	F(cuMemCreate)                    \
	F(cuMemExportToShareableHandle)   \
	F(cuMemFree)                      \
	F(cuMemGetAllocationGranularity)  \
	F(cuMemHostGetDevicePointer)      \
	F(cuMemHostRegister)              \
	F(cuMemHostUnregister)            \
	F(cuMemImportFromShareableHandle) \
	F(cuMemMap)                       \
	F(cuMemRelease)                   \
	F(cuMemSetAccess)                 \
	F(cuMemUnmap)                     \
	F(cuMemcpyAsync)                  \
	F(cuMemsetD8Async)                \
	F(cuModuleGetFunction)            \
	F(cuModuleLoadData)               \
	F(cuModuleUnload)                 \
	F(cuStreamBeginCapture)           \
	F(cuStreamCreate)                 \
	F(cuStreamDestroy)                \
	F(cuStreamEndCapture)             \
	F(cuStreamQuery)                  \
	F(cuStreamSynchronize)

struct epref_cuda {
#define DECLARE(name) __typeof__(name) *(name);
	DRIVER_FUNCTIONS(DECLARE)
#undef DECLARE
};

/* Valid once epref_cuda__load() has returned 0. */
extern struct epref_cuda epref_cuda;

int epref_cuda__load(void);

/* Returns 0, or -EIO after telling the stream and its rings of the error. */
int epref_cuda__check(struct epref_stream *stream, CUresult result, const char *api);

#define CUDA_CALL(stream, function, ...) \
	epref_cuda__check(stream, epref_cuda.function(__VA_ARGS__), #function)

/* Zeroes GPU memory, and waits for that. */
int epref_cuda__zero(struct epref_stream *stream, void *memory, size_t bytes);

#endif
