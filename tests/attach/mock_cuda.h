/*
 * A stand-in for the CUDA driver, with one context. Work ends at once unless its stream has
 * stalled. What would spoil a real graph capture, or touch an unloaded module, aborts.
 */
#ifndef TESTS_ATTACH_MOCK_CUDA_H
#define TESTS_ATTACH_MOCK_CUDA_H

#include "tracer/ptx/binding.h"

#include <stdbool.h>

#define MOCK_NON_BLOCKING_STREAM ((void *)5)

enum { MOCK_MAX_PARAMETERS = 40, MOCK_MAX_NODES = 64, MOCK_SLOW_EVENT_US = 200000 };

/* Its address stands for the function and for its module. */
struct mock_kernel {
	const char *name;
	uint16_t parameter_bytes[MOCK_MAX_PARAMETERS]; /* up to the first 0 */
	struct eptrace_binding *bindings;	       /* NULL: no probes */
	bool spins;
	bool records_only_its_start;
	void (*replayed)(const struct mock_kernel *kernel); /* what it does in a graph, or NULL */
};

struct mock_launch_config {
	uint32_t grid[3];
	uint32_t block[3];
	uint32_t shared_bytes;
	void *stream;
};

/* The driver's own. */
struct mock_stream {
	const struct mock_kernel *_Atomic stalled_in;
	struct mock_graph *_Atomic capture;
};

struct mock_stream *mock_stream__of(void *handle);
void mock_stream__run(struct mock_stream *stream, const struct mock_kernel *kernel, uint32_t *word,
		      uint32_t mark);
void mock_graph__add_kernel(struct mock_graph *graph, const struct mock_kernel *kernel,
			    uint32_t *word, uint32_t mark);
struct mock_graph *mock_graph__new(void);
void mock_cuda__require(bool condition, const char *fault);

#pragma GCC visibility push(default)

int cuLaunchKernelEx(const struct mock_launch_config *config, const struct mock_kernel *kernel,
		     void **parameters, void **extra);

/* No kernel that runs from now on ends. */
void mock_cuda__stall(void);
void mock_cuda__fail(int error);

/* The thread that next makes an event is held up in the driver. The second waits until one is. */
void mock_cuda__slow_down_next_event(void);
void mock_cuda__await_slow_event(void);

#pragma GCC visibility pop

/* Defines a function of the driver's whose result is always 0. */
#define SUCCEEDS(name, parameters, ...) \
	int name parameters             \
	{                               \
		__VA_ARGS__;            \
		return 0;               \
	}

#endif
