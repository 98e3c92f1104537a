/* Memory that kernels share with the host and with other ranks: see struct gpu_operations. */
#ifndef LIB_CUDA_SHARING_H
#define LIB_CUDA_SHARING_H

#include "lib/runtime/backend.h"

void *gpu_memory__expose(struct epref_stream *stream, void *host, size_t bytes);
void gpu_memory__withdraw(void *host);
int gpu_memory__export(struct epref_stream *stream, struct gpu_export *exported,
		       struct gpu_mapping *mapping);
int gpu_memory__import(struct epref_stream *stream, const struct gpu_export *exported,
		       bool same_process, struct gpu_mapping *mapping);
void gpu_memory__unmap(const struct gpu_mapping *mapping);

#endif
