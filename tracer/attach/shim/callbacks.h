/* Turns CUPTI's callbacks for driver calls into launches, replays, module loads and errors. */
#ifndef TRACER_ATTACH_SHIM_CALLBACKS_H
#define TRACER_ATTACH_SHIM_CALLBACKS_H

#include "tracer/attach/cupti_library.h"

/* Returns a CUptiResult. */
int callbacks__enable(const struct cupti_library *cupti, void *subscriber);

void callbacks__handle(uint32_t domain, uint32_t id, const void *data);

#endif
