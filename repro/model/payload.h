/* Where a call's payload lies in the group's buffer. */
#ifndef REPRO_MODEL_PAYLOAD_H
#define REPRO_MODEL_PAYLOAD_H

#include "repro/model/launches.h"

#define PAYLOAD_MAX_TOPK 64U

struct payload_shape {
	uint32_t topk[CALLS_MAX_HANDLES]; /* 0, and any further handle: as the one before, or 8 */
	uint32_t row_bytes;
	bool stride_per_handle;
};

/* In bytes for each row that a bank holds. */
struct payload {
	uint32_t bank;
	uint32_t stride;
	uint32_t size;
};

uint32_t payload_shape__topk(const struct payload_shape *shape, uint32_t handle);

struct payload payload__place(const struct payload_shape *shape, const struct launch *launch);

/* Whether what peers write for one call can destroy what they wrote for the other. */
static inline bool payload__overlaps(const struct payload *one, const struct payload *other)
{
	uint32_t one_start = one->bank * one->stride;
	uint32_t other_start = other->bank * other->stride;

	return one_start < other_start + other->size && other_start < one_start + one->size;
}

#endif
