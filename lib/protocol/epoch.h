/* An epoch that the group owns and the device advances, so that every call takes the other bank. */
#include "plain_signal.h"

enum { DEVICE_EPOCH, DEVICE_SEND_IN_FLIGHT };

PROTOCOL_FUNCTION struct protocol_rules protocol__rules(void)
{
	struct protocol_rules rules = {
		.plan_on_host = false,
		.clean_before_signal = true,
		.payload_before_signal = true,
		.poll_before_read = true,
		.payload_stride_per_group = true,
		.shared_send_counters = false,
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
	(void)group;
	(void)handle;
	(void)call;
}

PROTOCOL_FUNCTION struct protocol_plan protocol__plan(const struct protocol_words *device,
						      const struct protocol_call *call)
{
	uint32_t bank = device->word[DEVICE_EPOCH];
	bool completes = call->phases == PROTOCOL_RECV;
	struct protocol_plan plan = {
		.first_slot = bank * call->ranks,
		.clean_bank = call->accumulating ? PROTOCOL_NO_BANK : bank ^ 1,
		.payload_bank = bank,
		.tag = 0,
		.reset_after_poll = call->accumulating,
		/* Two banks leave room for one pending call only. */
		.trap = completes != (device->word[DEVICE_SEND_IN_FLIGHT] != 0),
	};

	return plan;
}

PROTOCOL_FUNCTION void protocol__advance(struct protocol_words *device,
					 const struct protocol_call *call)
{
	device->word[DEVICE_SEND_IN_FLIGHT] = call->phases == PROTOCOL_SEND;
	/* Only its parity matters, and state that repeats lets `verify --loop` finish. */
	if (call->phases & PROTOCOL_RECV)
		device->word[DEVICE_EPOCH] = (device->word[DEVICE_EPOCH] + 1) % PROTOCOL_BANKS;
}
