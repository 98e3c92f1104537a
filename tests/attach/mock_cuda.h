/*
 * A stand-in for the CUDA driver and CUPTI, with one context and one stream. Kernels end at once,
 * and what would spoil a real graph capture aborts.
 */
#ifndef TESTS_ATTACH_MOCK_CUDA_H
#define TESTS_ATTACH_MOCK_CUDA_H

#include "tracer/attach/cupti_library.h"
#include "tracer/ptx/binding.h"

#include <stdbool.h>

#pragma GCC visibility push(default)

struct mock_kernel {
	const char *name;
	size_t first_parameter_bytes;
	struct eptrace_binding *bindings; /* NULL: no probes */
};

int cuLaunchKernelEx(const uint32_t *config, const struct mock_kernel *kernel, void **parameters,
		     void **extra);

static inline int mock_cuda__launch(const struct mock_kernel *kernel, void **parameters)
{
	const uint32_t config[12] = { 4, 1, 1, 1024, 1, 1 };

	return cuLaunchKernelEx(config, kernel, parameters, NULL);
}

void mock_cuda__load_module(void);
int mock_cuda__synchronize(void);

void mock_cuda__begin_capture(void);
bool mock_cuda__is_capturing(void);

/* Clones and instantiates the captured graph, and destroys all but the executable. */
void *mock_cuda__end_capture(void);
void mock_cuda__replay(void *executable);

/* Nothing that is launched from now on ends. */
void mock_cuda__stall(void);
void mock_cuda__fail(int error);

/* Calls the subscriber before and after a driver function that gives `result`. */
int mock_cupti__call(const char *name, const void *parameters, const char *kernel, int result);
void mock_cupti__module_loaded(void);

int cuptiSubscribe(void **subscriber, cupti_callback *callback, void *user);
int cuptiUnsubscribe(void *subscriber);
int cuptiFinalize(void);

/* From a library that is named like PyTorch's. Returns the callbacks that it got, or -1. */
int mock_torch__profile(void);

#pragma GCC visibility pop

#define MOCK_CONTEXT ((void *)0xc0)

#endif
