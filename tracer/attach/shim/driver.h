/* The calls into the CUDA driver that the shim makes of its own. */
#ifndef TRACER_ATTACH_SHIM_DRIVER_H
#define TRACER_ATTACH_SHIM_DRIVER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { DRIVER_INVALID_CONTEXT = 201, DRIVER_NOT_READY = 600, DRIVER_CONTEXT_DESTROYED = 709 };

/* The start of a CUlaunchConfig. */
struct launch_config {
	uint32_t grid[3];
	uint32_t block[3];
	uint32_t shared_bytes;
	void *stream;
};

struct stream_capture {
	uint64_t id; /* 0: the stream's work runs now */
	void *graph;
};

/* Uses the driver that the process has loaded. Without one, the functions below fail. */
void driver__load(void);

/* Whether this thread is in one of these calls, which the CUPTI callbacks must not record. */
bool driver__is_own_call(void);

void *driver__current_context(void);
struct stream_capture driver__capture(void *stream);

/* Each returns a CUresult. */
int driver__context_id(void *context, uint64_t *id);
int driver__create_event(void **event);
int driver__record_event(void *event, void *stream);
int driver__destroy_event(void *event);
int driver__enter_context(void *context);

/* These wait for nothing but themselves, and are safe while a stream is being captured. */
int driver__query_event(void *event);
int driver__read(void *to, uint64_t from, size_t bytes);
int driver__write(uint64_t to, const void *from, size_t bytes);

/* Finds a variable in the module of a kernel. */
int driver__find_variable(void *function, const char *name, uint64_t *address, size_t *bytes);

/* Returns "" if the driver cannot tell. */
const char *driver__kernel_name(void *function);

/* The size of a kernel's first parameter, or 0. */
size_t driver__first_parameter_bytes(void *function);

#endif
