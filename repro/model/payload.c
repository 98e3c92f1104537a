#include "repro/model/payload.h"

#define DEFAULT_TOPK 8U

uint32_t payload_shape__topk(const struct payload_shape *shape, uint32_t handle)
{
	for (uint32_t i = handle < CALLS_MAX_HANDLES ? handle + 1 : CALLS_MAX_HANDLES; i--;) {
		if (shape->topk[i])
			return shape->topk[i];
	}
	return DEFAULT_TOPK;
}

static uint32_t largest_topk(const struct payload_shape *shape)
{
	uint32_t largest = 0;

	for (uint32_t handle = 0; handle < CALLS_MAX_HANDLES; handle++) {
		uint32_t topk = payload_shape__topk(shape, handle);

		largest = topk > largest ? topk : largest;
	}
	return largest;
}

/* A row comes with a header: its token, and an expert and a weight for each top-k position. */
static uint32_t message_bytes(const struct payload_shape *shape, uint32_t topk)
{
	return shape->row_bytes + 8 + 8 * topk;
}

struct payload payload__place(const struct payload_shape *shape, const struct launch *launch)
{
	uint32_t size = message_bytes(shape, payload_shape__topk(shape, launch->step.handle));

	return (struct payload){
		.bank = launch->plan.payload_bank,
		.stride =
			shape->stride_per_handle ? size : message_bytes(shape, largest_topk(shape)),
		.size = size,
	};
}
