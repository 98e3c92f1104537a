/* What the cpu and cuda back ends each provide, and the stream that they share. */
#ifndef LIB_RUNTIME_BACKEND_H
#define LIB_RUNTIME_BACKEND_H

#include "lib/kernel/launch.h"

#include <eptrace/eptrace.h>

struct kernels;

/* A ring that is told of the stream's errors and replays. */
struct stream_listener {
	struct eptrace_ring *ring;
	struct stream_listener *next;
};

struct epref_stream {
	const struct backend *backend;
	struct stream_listener *listeners;
	struct epref_graph *capture; /* NULL unless capturing */
	uint64_t capture_count;
	int failure; /* cpu: the negative errno that broke the stream */
	int cuda_error;
	int device;
	void *context;
	void *native;
	uint32_t multiprocessors;
	char gpu_address[16]; /* PCI; empty on cpu */
};

struct epref_graph {
	struct epref_stream *stream;
	uint64_t id;
	void *work; /* the back end's own */
};

/* How a peer finds a rank's window in GPU memory. */
struct gpu_export {
	uint64_t bytes;
	void *address; /* for threads of the same process */
	void *context;
	bool fabric;
	char handle[64];
};

/* GPU memory that a rank owns or has mapped. */
struct gpu_mapping {
	void *address;
	size_t bytes;
	enum { GPU_BORROWED, GPU_OWNED, GPU_IPC, GPU_FABRIC } kind;
};

/* What has no counterpart on a CPU. */
struct gpu_operations {
	void (*close)(struct epref_stream *stream);
	/* Returns the address at which kernels reach mapped host memory, or NULL. */
	void *(*expose)(struct epref_stream *stream, void *host, size_t bytes);
	void (*withdraw)(void *host);
	/* Allocates exported->bytes, zeroed, in the way that exported->fabric asks for. */
	int (*export)(struct epref_stream *stream, struct gpu_export *exported,
		      struct gpu_mapping *mapping);
	int (*import)(struct epref_stream *stream, const struct gpu_export *exported,
		      bool same_process, struct gpu_mapping *mapping);
	void (*unmap)(const struct gpu_mapping *mapping);
	/* `image` is a fatbin, or NULL for the one built in for `protocol`. */
	int (*load)(struct epref_stream *stream, const char *protocol, const void *image,
		    struct kernels **kernels);
	void (*unload)(struct kernels *kernels);
	/* Enqueues the kernel that stands in the way of a call with EPREF_HOG. */
	int (*occupy)(struct epref_stream *stream, const struct kernels *kernels,
		      const struct launch_args *args);
};

struct backend {
	enum epref_backend kind;
	int (*open)(struct epref_stream *stream, int gpu);
	void *(*alloc)(struct epref_stream *stream, size_t bytes);
	void (*free)(struct epref_stream *stream, void *memory);
	/* Either side may be host memory. */
	int (*copy)(struct epref_stream *stream, void *to, const void *from, size_t bytes);
	int (*drain)(struct epref_stream *stream, bool wait);
	int (*begin_capture)(struct epref_graph *graph);
	int (*end_capture)(struct epref_graph *graph);
	int (*launch_graph)(struct epref_graph *graph);
	void (*destroy_graph)(struct epref_graph *graph);
	int (*launch)(struct epref_stream *stream, const struct kernels *kernels,
		      const struct launch_args *args, uint32_t blocks);
	const struct gpu_operations *gpu; /* NULL on cpu */
};

extern const struct backend epref_cpu_backend;
extern const struct backend epref_cuda_backend;

void epref_stream__listen(struct epref_stream *stream, struct stream_listener *listener);
void epref_stream__unlisten(struct epref_stream *stream, struct stream_listener *listener);

#endif
