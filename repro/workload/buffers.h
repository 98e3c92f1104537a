/* The memory behind an exchange. */
#ifndef REPRO_WORKLOAD_BUFFERS_H
#define REPRO_WORKLOAD_BUFFERS_H

#include "repro/workload/exchange.h"

#include <epref/stream.h>

/* Allocates by the exchange's shape, with room to send `tokens`. Free it even if this fails. */
bool exchange__alloc(struct exchange *exchange, struct epref_stream *stream, uint32_t tokens);
void exchange__free(struct exchange *exchange, struct epref_stream *stream);

#endif
