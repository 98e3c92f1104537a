#include "repro/model/barriers.h"

enum { DEVICE_CALLS };

static struct protocol_rules rules(void)
{
	return (struct protocol_rules){
		.payload_before_signal = true,
		.poll_before_read = true,
		.payload_stride_per_group = true,
	};
}

static void enqueue(struct protocol_words *group, struct protocol_words *handle,
		    struct protocol_call *call)
{
	(void)group;
	(void)handle;
	(void)call;
}

static struct protocol_plan plan_opening(const struct protocol_words *device,
					 const struct protocol_call *call)
{
	(void)call;
	return (struct protocol_plan){
		.clean_bank = PROTOCOL_NO_BANK,
		.tag = device->word[DEVICE_CALLS] + 1,
	};
}

void barriers__plan_closing(struct launch *launch)
{
	launch->plan.first_slot = launch->call.ranks;
	launch->plan.payload_bank = 1;
}

static void advance(struct protocol_words *device, const struct protocol_call *call)
{
	(void)call;
	device->word[DEVICE_CALLS]++;
}

static uint32_t encode(const struct protocol_call *call, const struct protocol_plan *plan,
		       uint32_t count)
{
	(void)count;
	return call->accumulating ? 1 : plan->tag;
}

static bool accepts(const struct protocol_call *call, const struct protocol_plan *plan,
		    uint32_t word)
{
	(void)call;
	return (int32_t)(word - plan->tag) >= 0;
}

static int32_t count(const struct protocol_call *call, uint32_t word)
{
	(void)call;
	(void)word;
	return 0;
}

const struct protocol barriers_protocol = {
	.name = "barriers",
	.rules = rules,
	.enqueue = enqueue,
	.plan = plan_opening,
	.advance = advance,
	.encode = encode,
	.accepts = accepts,
	.count = count,
};
