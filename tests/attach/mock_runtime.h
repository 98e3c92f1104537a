/*
 * A stand-in for the CUDA runtime, which gets the driver's functions from cuGetProcAddress() as the
 * real one does. All work goes to the stream that was chosen last.
 */
#ifndef TESTS_ATTACH_MOCK_RUNTIME_H
#define TESTS_ATTACH_MOCK_RUNTIME_H

#include "tests/attach/mock_cuda.h"

#pragma GCC visibility push(default)

void mock_runtime__init(void);
int mock_runtime__launch(const struct mock_kernel *kernel, void **parameters);
void mock_runtime__synchronize(void);

/* Goes on in the other of two streams, which first waits for this one. */
void mock_runtime__switch_stream(void);

void mock_runtime__load_module(void);

/* That of the kernel that was launched last. */
void mock_runtime__unload_module(void);

void mock_runtime__begin_capture(void);
bool mock_runtime__is_capturing(void);

/* Begins a capture in the default stream, which the other one joins. */
void mock_runtime__join_capture(void);

/* Captures in a non-blocking stream, and destroys it meanwhile, as NCCL does with its own. */
void mock_runtime__capture_aside(void);

/* These end the capture, and leave nothing but the executable. */
void mock_runtime__instantiate_clone(void);
void mock_runtime__instantiate_as_child(void);
void mock_runtime__update(void);

void mock_runtime__disable_first_node(void);
void mock_runtime__replay(void);

#pragma GCC visibility pop

#endif
