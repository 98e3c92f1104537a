/*
 * Memory, ordered work and graphs, alike on both back ends, so that a program needs no CUDA code.
 *
 * On `cuda` a stream is a CUDA stream, and belongs to the thread that opened it. On `cpu` work runs
 * in the calling thread before the call returns. On both, a launch that fails breaks the stream for
 * good: later work is dropped, and epref_stream__sync() reports the failure.
 *
 * Functions that return int return 0 or a negative errno; epref_last_error() then says why.
 */
#ifndef EPREF_STREAM_H
#define EPREF_STREAM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define EPREF_API __attribute__((visibility("default")))

struct epref_stream;
struct epref_graph;

enum epref_backend { EPREF_CPU, EPREF_CUDA };

/** One line on the calling thread's latest failure. */
EPREF_API const char *epref_last_error(void);

/** 0 if there is no GPU or driver, or if the library was built without CUDA. */
EPREF_API int epref_gpu_count(void);

/** On `cuda`, makes the primary context of GPU number `gpu` current in the calling thread. */
EPREF_API int epref_stream__open(enum epref_backend backend, int gpu, struct epref_stream **stream);

/** Destroy the stream's groups and graphs first. Accepts NULL. */
EPREF_API void epref_stream__close(struct epref_stream *stream);

/**
 * Zeroed memory for the kernels, or NULL. Ranks that are threads on one GPU must not allocate or
 * free while a peer's kernel may be waiting for them, since both can wait for the whole GPU.
 */
EPREF_API void *epref_stream__alloc(struct epref_stream *stream, size_t bytes);
EPREF_API void epref_stream__free(struct epref_stream *stream, void *memory);

/** Copy from and to ordinary host memory, after all earlier work, and wait. Cannot be captured. */
EPREF_API int epref_stream__write(struct epref_stream *stream, void *to, const void *host,
				  size_t bytes);
EPREF_API int epref_stream__read(struct epref_stream *stream, void *host, const void *from,
				 size_t bytes);

/** Enqueues a copy between two allocations. Can be captured. */
EPREF_API int epref_stream__copy(struct epref_stream *stream, void *to, const void *from,
				 size_t bytes);

/**
 * Waits for all work. Returns -EIO after a CUDA error, which is then in the rings of the stream's
 * groups; on `cpu`, -ETIMEDOUT after a timeout and -EPROTO after a call that the protocol forbids.
 */
EPREF_API int epref_stream__sync(struct epref_stream *stream);

/** As epref_stream__sync(), but returns -EAGAIN instead of waiting. */
EPREF_API int epref_stream__query(struct epref_stream *stream);

/** The first CUDA error that the stream met, such as 719; 0 if none, and always on `cpu`. */
EPREF_API int epref_stream__cuda_error(const struct epref_stream *stream);

/** For kernels of the caller's own: the CUstream, or NULL on `cpu`. */
EPREF_API void *epref_stream__native(const struct epref_stream *stream);

/** What stands in for such a kernel on `cpu`: enqueues work(a copy of `argument`). */
EPREF_API int epref_stream__run(struct epref_stream *stream, void (*work)(const void *argument),
				const void *argument, size_t bytes);

/** Between these two, calls and copies go into a graph and do not run. */
EPREF_API int epref_stream__begin_capture(struct epref_stream *stream);
EPREF_API int epref_stream__end_capture(struct epref_stream *stream, struct epref_graph **graph);

/** Enqueues the graph on the stream that captured it, with the arguments that it had then. */
EPREF_API int epref_graph__launch(struct epref_graph *graph);

/** Accepts NULL. */
EPREF_API void epref_graph__destroy(struct epref_graph *graph);

#ifdef __cplusplus
}
#endif

#endif
