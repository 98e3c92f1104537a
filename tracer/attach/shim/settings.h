/* What the environment asks of the shim. */
#ifndef TRACER_ATTACH_SHIM_SETTINGS_H
#define TRACER_ATTACH_SHIM_SETTINGS_H

#include <stdint.h>

/* 0 if the process is not being traced. */
unsigned settings__layers(void);

uint64_t settings__jitter_seed(uint32_t rank);

#endif
