/* Generation tags on top of a parity per handle. Network signals carry no tag. */
#include "handle_parity.h"

#define TAG_SHIFT 16
#define LAST_TAG 32767U
#define COUNT_MASK ((1U << TAG_SHIFT) - 1)

PROTOCOL_FUNCTION struct protocol_rules protocol__rules(void)
{
	struct protocol_rules rules = {
		.plan_on_host = true,
		.clean_before_signal = true,
		.payload_before_signal = true,
		.poll_before_read = true,
		.payload_stride_per_group = false,
		.shared_send_counters = true,
		.max_count = COUNT_MASK - 1,
		.count_mask = COUNT_MASK,
		.tag_mask = ~COUNT_MASK,
		.count_negated = false,
	};

	return rules;
}

/* Dispatch and combine count apart. A tag is never 0, which is what a clean leaves. */
PROTOCOL_FUNCTION void protocol__enqueue(struct protocol_words *group,
					 struct protocol_words *handle, struct protocol_call *call)
{
	handle_parity__enqueue(handle, call);
	if (call->phases & PROTOCOL_SEND)
		group->word[call->op] = group->word[call->op] % LAST_TAG + 1;
	call->args.word[ARG_TAG] = group->word[call->op];
}

PROTOCOL_FUNCTION uint32_t protocol__encode(const struct protocol_call *call,
					    const struct protocol_plan *plan, uint32_t count)
{
	return (call->accumulating ? 0 : plan->tag << TAG_SHIFT) | (count + 1);
}

PROTOCOL_FUNCTION bool protocol__accepts(const struct protocol_call *call,
					 const struct protocol_plan *plan, uint32_t word)
{
	return call->accumulating ? word != 0 : word >> TAG_SHIFT == plan->tag;
}

PROTOCOL_FUNCTION int32_t protocol__count(const struct protocol_call *call, uint32_t word)
{
	(void)call;
	return (int32_t)(word & COUNT_MASK) - 1;
}
