/*
 * High throughput, in the terms of a protocol. A call is two exchanges: the opening barrier, on
 * bank 0, says that a rank is done with its pool, and the closing one, on bank 1, follows the
 * payload. A slot holds the number of the last call that arrived, and is never cleaned.
 */
#ifndef REPRO_MODEL_BARRIERS_H
#define REPRO_MODEL_BARRIERS_H

#include "repro/model/launches.h"

/* Plans the opening barrier. */
extern const struct protocol barriers_protocol;

void barriers__plan_closing(struct launch *launch);

#endif
