/* For clang-tidy only: what nvcc has built in and an older clang lacks. */
#include <cuda_runtime.h>

#undef __grid_constant__
#define __grid_constant__

extern "C" int cudaConfigureCall(dim3 grid, dim3 block, size_t shared = 0, void *stream = 0);

template <typename T> __device__ T __ldcg(const T *address);
template <typename T> __device__ T __ldcs(const T *address);
template <typename T> __device__ T __ldcv(const T *address);
template <typename T> __device__ void __stcg(T *address, T value);
template <typename T> __device__ void __stcs(T *address, T value);
template <typename T> __device__ void __stwt(T *address, T value);
