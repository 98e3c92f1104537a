/* What a group tells libeptrace from the host. */
#include "group.h"

static void describe_group(const struct epref_group *group)
{
	const struct epref_config *config = &group->config;
	const struct launch_args *common = &group->common;
	struct eptrace_ring *ring = group->listener.ring;

	eptrace_ring__set_fact(ring, "layers", "api,launch,device");
	eptrace_ring__set_fact(ring, "version.library", "%s", EPTRACE_VERSION);
	eptrace_ring__set_fact(ring, "config.algorithm", "%s",
			       epref_algorithm__name(config->algorithm));
	eptrace_ring__set_fact(ring, "config.layout", "%s", epref_layout__name(config->layout));
	eptrace_ring__set_fact(ring, "config.transport", "%s",
			       epref_transport__name(config->transport));
	eptrace_ring__set_fact(ring, "config.experts", "%u", config->experts);
	eptrace_ring__set_fact(ring, "config.hidden", "%u", config->hidden);
	eptrace_ring__set_fact(ring, "config.max_tokens", "%u", config->max_tokens);
	eptrace_ring__set_fact(ring, "config.max_topk", "%u", config->max_topk);
	eptrace_ring__set_fact(ring, "limit.tokens", "%u", config->max_tokens);
	eptrace_ring__set_fact(ring, "limit.recv_tokens", "%zu", launch_args__bank_rows(common));
	eptrace_ring__set_fact(ring, "setting.timeout_ms", "%u", config->timeout_ms);
	eptrace_ring__set_fact(ring, "setting.masking", "%d", config->masking);
	eptrace_ring__set_fact(ring, "setting.sms", "%u", group->max_blocks);
	if (common->signalling != BY_PROTOCOL)
		return;
	eptrace_ring__set_fact(ring, "config.protocol", "%s", common->protocol->name);
	eptrace_ring__set_fact(ring, "limit.count", "%u", common->protocol->rules().max_count);
}

/* The slots of one owner, but for where they lie. */
static struct eptrace_region describe_slots(const struct launch_args *common)
{
	struct protocol_rules rules = common->protocol->rules();
	struct protocol_call call = { .phases = PROTOCOL_BOTH_PHASES, .ranks = common->call.ranks };
	struct protocol_words initial = { 0 };
	uint32_t ranks = common->call.ranks;
	struct eptrace_region region = {
		.owner_count = 1,
		.bank_count = PROTOCOL_BANKS,
		.slot_count = ranks,
		.slot_bytes = common->queues ? 1 : sizeof(uint32_t),
		.count_mask = rules.count_mask,
		.source = { { 1, ranks }, { 1, ranks } },
	};

	region.bank_stride = (uint64_t)ranks * region.slot_bytes;
	if (common->queues)
		region.flags = EPTRACE_REGION_NETWORK | EPTRACE_REGION_ACCUMULATES;
	if (common->signalling == BY_BARRIERS) {
		region.flags |= EPTRACE_REGION_BARRIER;
		region.count_mask = 0;
		return region;
	}
	call.accumulating = common->call.accumulating;
	if (common->protocol->plan(&initial, &call).reset_after_poll)
		region.flags |= EPTRACE_REGION_READER_RESETS;
	if (!call.accumulating) {
		region.flags |= rules.count_negated ? EPTRACE_REGION_NEGATED : 0;
		region.tag_mask = rules.tag_mask;
	}
	return region;
}

static void describe_regions(const struct epref_group *group)
{
	const struct launch_args *common = &group->common;
	struct eptrace_region region = describe_slots(common);

	if (common->queues) {
		region.owner_count = common->call.ranks;
		region.owner_stride = slot_address(common, 1, NULL, 0);
		eptrace_ring__add_region(group->listener.ring, &region);
		return;
	}
	for (uint32_t owner = 0; owner < common->call.ranks; owner++) {
		region.first_owner = owner;
		region.base = (uintptr_t)window__address(group->window, owner);
		eptrace_ring__add_region(group->listener.ring, &region);
	}
}

void epref_group__open_ring(struct epref_group *group)
{
	const struct launch_args *common = &group->common;
	struct eptrace_ring_opts opts = {
		.size = sizeof(opts),
		.library = "epref",
		.group_id = group->peers.all[0].nonce,
		.rank = common->rank,
		.rank_count = common->call.ranks,
		.lanes = common->call.ranks * (common->signalling == BY_BARRIERS ? 2 : 1),
		.writer = group->stream->backend->gpu ? EPTRACE_WRITER_GPU : EPTRACE_WRITER_CPU,
	};

	group->listener.ring = eptrace_ring__open(&opts);
	if (!group->listener.ring)
		return;
	epref_stream__listen(group->stream, &group->listener);
	describe_group(group);
	if (common->signalling != BY_STREAM)
		describe_regions(group);
}

void epref_group__trace_event(const struct epref_group *group, enum eptrace_host_kind kind)
{
	struct eptrace_host_event event = { .kind = kind };

	eptrace_ring__event(group->listener.ring, &event);
}

struct eptrace_call epref_group__describe_call(const struct epref_group *group,
					       const struct launch_args *args)
{
	static const uint8_t layouts[] = {
		[EPREF_EXPERT_MAJOR] = EPTRACE_EXPERT_MAJOR,
		[EPREF_RANK_MAJOR] = EPTRACE_RANK_MAJOR,
		[EPREF_TOKEN_MAJOR] = EPTRACE_TOKEN_MAJOR,
		[EPREF_FLAT] = EPTRACE_FLAT,
	};

	return (struct eptrace_call){
		.stream = (uintptr_t)group->stream->native,
		.tokens = args->routing.tokens,
		.hidden = group->config.hidden,
		.topk = args->topk,
		.recv_capacity = (uint32_t)epref_group__rows(group),
		.op = (uint8_t)args->call.op,
		.phases = (uint8_t)args->call.phases,
		.layout = layouts[args->layout],
		.dtype = EPTRACE_BF16,
		.routing_dtype = args->routing.int32_ids ? EPTRACE_INT32 : EPTRACE_INT64,
	};
}

static void describe_banks(const struct launch_args *args, struct eptrace_launch *launch)
{
	size_t rows = launch_args__bank_rows(args);
	size_t bytes =
		launch_args__has_headers(args) ? header_offset(args, rows) : row_offset(args, rows);
	uintptr_t bank = (uintptr_t)args->window;

	if (args->protocol->rules().plan_on_host) {
		struct protocol_words ignored = { 0 };
		struct protocol_plan plan = args->protocol->plan(&ignored, &args->call);

		bank += plan.payload_bank * args->offsets.bank_stride;
		launch->signal_bank = own_slot_address(args, plan.first_slot);
		launch->generation = args->call.accumulating ? 0 : plan.tag;
		if (plan.clean_bank != PROTOCOL_NO_BANK && (args->call.phases & PROTOCOL_SEND))
			launch->cleaned_bank =
				own_slot_address(args, plan.clean_bank * args->call.ranks);
	} else {
		launch->payload_stride = args->offsets.bank_stride;
	}
	launch->receive = (struct eptrace_range){ bank + args->offsets.receive, bytes };
	if (args->offsets.staging)
		launch->staging = (struct eptrace_range){ bank + args->offsets.staging, bytes };
}

void epref_group__trace_launch(const struct epref_group *group, const struct launch_args *args,
			       uint32_t blocks)
{
	struct eptrace_launch launch = { .blocks = blocks };

	if (!group->listener.ring)
		return;
	/* The other modes have a single bank, and wait until it is free. */
	if (args->signalling == BY_PROTOCOL)
		describe_banks(args, &launch);
	eptrace_ring__launch(group->listener.ring, &launch, 0);
}
