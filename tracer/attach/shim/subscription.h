/* Holds CUPTI's one subscription. PyTorch's profiler may share it, and any other tool gets it. */
#ifndef TRACER_ATTACH_SHIM_SUBSCRIPTION_H
#define TRACER_ATTACH_SHIM_SUBSCRIPTION_H

#include <stdbool.h>

/* Tries once a process, and says so if it fails. */
void subscription__start(void);

bool subscription__is_active(void);

#endif
