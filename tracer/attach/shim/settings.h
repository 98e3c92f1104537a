/* What `eptrace run` asked of the shim. */
#ifndef TRACER_ATTACH_SHIM_SETTINGS_H
#define TRACER_ATTACH_SHIM_SETTINGS_H

#include "tracer/adapter/blocks.h"
#include "tracer/attach/layers.h"

#include <stdint.h>

/* 0 if the process is not traced. */
unsigned settings__layers(void);

/* From here on a forked child is not traced: it inherits a CUDA state that it cannot use. */
void settings__leave_children_out(void);

/* With --exact, how long a stream must stand still before CUPTI is asked why; else 0. */
uint64_t settings__exact_after_ns(void);

uint64_t settings__jitter_seed(uint32_t rank);

const struct site_files *settings__adapters(void);

/* That of `eptrace nvcc`, in the tree of this shim. */
void settings__wrapper_path(char *path, size_t size);

#endif
