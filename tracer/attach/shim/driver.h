/* The calls into the CUDA driver that the shim makes of its own. The job's hooks see none. */
#ifndef TRACER_ATTACH_SHIM_DRIVER_H
#define TRACER_ATTACH_SHIM_DRIVER_H

#include "base/cuda_driver.h"

#define STREAM_LEGACY ((void *)1)
#define STREAM_PER_THREAD ((void *)2)

/* Set by driver__load(). */
extern const struct cuda_driver *_Atomic cuda;

struct stream_capture {
	uint64_t id; /* 0: the stream's work runs now */
	void *graph;
};

/* Uses the driver that the process has loaded. Without one, nothing else here may be called. */
bool driver__load(void);

void *driver__current_context(void);

/* Whether `context` is still the one that had `id`: a reset leaves its handle as it was. */
bool driver__context_lives(void *context, uint64_t id);

/* Also true of a stream that cannot be used because of a capture. */
bool driver__is_capturing(void *stream);
struct stream_capture driver__capture(void *stream);

/* Whether it and the legacy stream wait for each other. To ask this invalidates its capture. */
bool driver__is_blocking(void *stream);

/* These return a CUresult, wait for nothing but themselves, and are safe during a capture. */
int driver__read(void *to, uint64_t from, size_t bytes);
int driver__write(uint64_t to, const void *from, size_t bytes);

/* `function` may be a CUkernel in these, which stands for a function in each context. */
void *driver__module_of(void *function);
const char *driver__kernel_name(void *function); /* "" if the driver cannot tell */
bool driver__parameter(void *function, size_t index, size_t *offset, size_t *bytes);

#endif
