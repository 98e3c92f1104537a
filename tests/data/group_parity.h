/* A fix that a user might try: the parity moves from the handle to the group, but stays on the
 * host. */
#include "handle_parity.h"
#include "plain_signal.h"

PROTOCOL_FUNCTION struct protocol_rules protocol__rules(void)
{
	struct protocol_rules rules = {
		.plan_on_host = true,
		.clean_before_signal = true,
		.payload_before_signal = true,
		.poll_before_read = true,
		.payload_stride_per_group = true,
		.max_count = INT32_MAX - 1,
		.count_mask = UINT32_MAX,
		.tag_mask = 0,
		.count_negated = true,
	};

	return rules;
}

PROTOCOL_FUNCTION void protocol__enqueue(struct protocol_words *group,
					 struct protocol_words *handle, struct protocol_call *call)
{
	(void)handle;
	handle_parity__enqueue(group, call);
}
