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

/*
 * As in NCCL EP, a bank is a staging area and then a receive area. A dispatch stages its own tokens
 * and receives each rank's; a combine stages each rank's and receives top-k rows for each token.
 */
struct payload payload__place(const struct payload_shape *shape, const struct launch *launch)
{
	uint32_t ranks = launch->call.ranks;
	uint32_t topk = payload_shape__topk(shape, launch->step.handle);
	bool dispatch = launch->call.op == PROTOCOL_DISPATCH;
	struct payload payload = {
		.bank = launch->plan.payload_bank,
		.stride = ranks + (shape->stride_per_handle ? topk : largest_topk(shape)),
	};

	payload.staging = (struct span){ payload.bank * payload.stride, dispatch ? 1 : ranks };
	payload.receive = (struct span){ payload.staging.first_unit + payload.staging.units,
					 dispatch ? ranks : topk };
	return payload;
}
