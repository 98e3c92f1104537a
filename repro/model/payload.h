/* Where a call's payload lies in the group's buffer, counted in rows. */
#ifndef REPRO_MODEL_PAYLOAD_H
#define REPRO_MODEL_PAYLOAD_H

#include "repro/model/launches.h"

/* A unit is max_tokens rows. */
struct span {
	uint32_t first_unit;
	uint32_t units;
};

struct payload_shape {
	uint32_t topk[CALLS_MAX_HANDLES]; /* 0, and any further handle: as the one before, or 8 */
	bool stride_per_handle;
};

struct payload {
	struct span staging;
	struct span receive;
	uint32_t bank;
	uint32_t stride;
};

uint32_t payload_shape__topk(const struct payload_shape *shape, uint32_t handle);

struct payload payload__place(const struct payload_shape *shape, const struct launch *launch);

/* Whether what peers write for one call can destroy what they wrote for the other. */
static inline bool payload__overlaps(const struct payload *one, const struct payload *other)
{
	struct span a = one->receive;
	struct span b = other->receive;

	return one->bank == other->bank ||
	       (a.first_unit < b.first_unit + b.units && b.first_unit < a.first_unit + a.units);
}

#endif
