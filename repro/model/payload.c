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

/* A row comes with a header: its token, and an expert and a weight for each top-k position. */
static uint32_t message_bytes(const struct payload_shape *shape, uint32_t topk)
{
	return shape->row_bytes + 8 + 8 * topk;
}

struct payload payload__place(const struct payload_shape *shape, const struct launch *launch)
{
	const struct calls_step *step = &launch->step;
	uint32_t size = message_bytes(shape, step->topk ? step->topk
							: payload_shape__topk(shape, step->handle));

	return (struct payload){
		.bank = launch->plan.payload_bank,
		.stride = shape->stride_per_handle ? size : message_bytes(shape, PAYLOAD_MAX_TOPK),
		.size = size,
	};
}
