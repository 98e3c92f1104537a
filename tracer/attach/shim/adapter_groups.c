#include "tracer/attach/shim/adapter_groups.h"

#include "tracer/attach/shim/captured_calls.h"
#include "tracer/attach/shim/driver.h"
#include "tracer/attach/shim/settings.h"
#include "tracer/ring/session.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

enum { MAX_GROUPS = 64, MAX_SLOTS = 1 << 17, MAX_BANKS = 256 };

/* Closed ones stay, since weak ids count them. */
static struct adapted_group *newest;
static size_t open_count;

static uint64_t value(const struct launch *launch, const char *name, uint64_t otherwise)
{
	return launch__value(launch, span__of(name), otherwise);
}

/* With nothing better, ranks agree on how many groups of the library each has seen before. */
static uint64_t weak_id(const struct adapted_group *group, uint64_t rank_count)
{
	uint64_t id = span__hash(group->library, rank_count);

	for (const struct adapted_group *other = group->older; other; other = other->older)
		id += span__equals(other->library, group->library) && other->rank == group->rank;
	return id * 0x9e3779b97f4a7c15ULL;
}

static void add_part_id(const struct adapted_group *group, const struct launch *launch,
			const char *name, const char *key)
{
	uint64_t id = value(launch, name, 0);

	if (id)
		eptrace_ring__set_fact(group->group.ring, key, "%016" PRIx64, id);
}

static uint64_t allocation_of(uint64_t address)
{
	struct cuda_thread_state before = cuda_driver__enter(cuda, driver__current_context());
	uint64_t base;
	size_t bytes;
	int result = cuda->cuMemGetAddressRange(&base, &bytes, address);

	cuda_driver__leave(cuda, before);
	return result ? 0 : base;
}

static void open_group(struct adapted_group *group, const struct launch *launch)
{
	const struct site_block *block = launch->kernel.adapted->block;
	uint64_t rank_count = value(launch, "ranks", 0);
	uint64_t id = value(launch, "group_id", 0);
	uint64_t lanes = site_block__defines(block, "lanes") ? value(launch, "lanes", 0)
							     : value(launch, "slots", rank_count);
	char library[64];

	snprintf(library, sizeof(library), "%.*s", SPAN(group->library));
	if (group->rank >= rank_count || rank_count > EPTRACE_MAX_RANKS) {
		SAY_ONCE_A_JOB("%s is not traced: its adapter reads rank %" PRIu32 " of %" PRIu64,
			       library, group->rank, rank_count);
		return;
	}
	group->allocation = allocation_of(group->key);
	group->group.ends_are_counted = true;
	if (!block->site_count || !site_block__counts_calls(block) || !lanes)
		group->group.probes = PROBES_NONE;
	if (!group__open(&group->group, (struct eptrace_ring_opts){
						.size = sizeof(struct eptrace_ring_opts),
						.library = library,
						.group_id = id ? id : weak_id(group, rank_count),
						.rank = group->rank,
						.rank_count = (uint32_t)rank_count,
						.lanes = (uint32_t)MIN(lanes, MAX_SLOTS),
						.weak_group_id = !id,
					}))
		return;
	ring__offer(group->group.ring, EPTRACE_FEATURE_CALL_SETTINGS);
	if (!id) {
		add_part_id(group, launch, "row_id", "group.row");
		add_part_id(group, launch, "column_id", "group.column");
	}
}

static struct adapted_group *next_with_key(struct adapted_group *group, const struct launch *launch,
					   uint64_t key)
{
	const void *context = driver__current_context();

	while (group && (group->key != key || group->is_closed || group->context != context ||
			 !span__equals(group->library, launch->kernel.adapted->block->library)))
		group = group->older;
	return group;
}

struct adapted_group *adapted_groups__at(const struct launch *launch, uint64_t key)
{
	struct adapted_group *group = next_with_key(newest, launch, key);

	return group && group->group.ring ? group : NULL;
}

struct adapted_group *adapted_groups__find(const struct launch *launch, uint64_t key, uint32_t rank)
{
	struct adapted_group *group = next_with_key(newest, launch, key);

	/* A rank that no argument shows lies in the GPU's memory, and is read once for each key. */
	if (rank == UINT32_MAX)
		rank = group ? group->rank : (uint32_t)value(launch, "rank", rank);
	while (group && group->rank != rank)
		group = next_with_key(group->older, launch, key);
	if (!group && open_count == MAX_GROUPS)
		SAY_ONCE_A_JOB(
			"more than %d groups of adapters without wrappers; the later ones are not traced",
			MAX_GROUPS);
	else if (!group && (group = malloc(sizeof(*group)))) {
		*group = (struct adapted_group){ .library = launch->kernel.adapted->block->library,
						 .context = driver__current_context(),
						 .key = key,
						 .rank = rank,
						 .older = newest };
		newest = group;
		open_count++;
		open_group(group, launch);
	}
	return group && group->group.ring ? group : NULL;
}

void adapted_groups__close_in(uint64_t address, uint64_t bytes)
{
	for (struct adapted_group *group = newest; group; group = group->older) {
		if (!group->group.ring || !group->allocation ||
		    group->allocation - address >= MAX(bytes, 1))
			continue;
		captured_calls__forget_group(&group->group);
		group__close(&group->group);
		free(group->kernels.items);
		free(group->regions.items);
		*group = (struct adapted_group){ .library = group->library,
						 .rank = group->rank,
						 .is_closed = true,
						 .older = group->older };
		open_count--;
	}
}

static bool has_met_fact(const struct adapted_group *group, struct site_fact fact)
{
	for (size_t kernel = 0; kernel < group->kernels.count; kernel++) {
		const struct site_block *block = group->kernels.items[kernel].kernel->block;

		for (size_t i = 0; i < block->fact_count; i++) {
			if (span__equals(block->facts[i].key, fact.key) &&
			    span__equals(block->facts[i].text, fact.text))
				return true;
		}
	}
	return false;
}

static void add_facts(struct adapted_group *group, const struct launch *launch)
{
	const struct site_block *block = launch->kernel.adapted->block;
	char key[128];

	for (size_t i = 0; i < block->value_count; i++) {
		struct span name = block->values[i].name;
		uint64_t number = block->values[i].is_config
					  ? launch__value(launch, name, UINT64_MAX)
					  : UINT64_MAX;

		snprintf(key, sizeof(key), "config.%.*s", SPAN(name));
		if (number != UINT64_MAX)
			eptrace_ring__set_fact(group->group.ring, key, "%" PRIu64, number);
	}
	for (const struct site_fact *fact = block->facts; fact < block->facts + block->fact_count;
	     fact++) {
		snprintf(key, sizeof(key), "%.*s", SPAN(fact->key));
		group->has_workspace |= span__is(fact->key, "workspace");
		if (!has_met_fact(group, *fact))
			eptrace_ring__set_fact(group->group.ring, key, "%.*s", SPAN(fact->text));
	}
}

static uint64_t slot_value(const struct launch *launch, struct site_signals signals,
			   const char *name, uint64_t otherwise)
{
	char full[128];

	snprintf(full, sizeof(full), "%.*s%s%s", SPAN(signals.prefix),
		 span__length(signals.prefix) ? "_" : "", name);
	return value(launch, full, otherwise);
}

static struct eptrace_region describe_slots(const struct adapted_group *group,
					    const struct launch *launch,
					    struct site_signals signals)
{
	const uint32_t rank_count = group->group.ring->header->rank_count;
	const bool is_sum = signals.discipline == EPTRACE_SLOTS_SUM;
	/* Only probes record the addresses of a peer's slots. */
	const uint64_t stride =
		group->group.probes == PROBES_NONE ? 0 : value(launch, "peer_stride", 0);
	const uint64_t own = slot_value(launch, signals, "signals", 0);
	struct eptrace_region region = {
		.flags = (signals.at_least ? EPTRACE_REGION_AT_LEAST : 0) |
			 (is_sum ? EPTRACE_REGION_ACCUMULATES : 0) |
			 (slot_value(launch, signals, "all_signalled", 0)
				  ? EPTRACE_REGION_ALL_SIGNALLED
				  : 0),
		.base = own ? own - group->rank * stride : 0,
		.owner_stride = stride,
		.first_owner = stride ? 0 : group->rank,
		.owner_count = stride ? rank_count : 1,
		.bank_count = (uint32_t)MIN(slot_value(launch, signals, "banks", 1), MAX_BANKS),
		.slot_count =
			(uint32_t)MIN(slot_value(launch, signals, "slots", rank_count), MAX_SLOTS),
		.slot_bytes = (uint32_t)MIN(
			slot_value(launch, signals, "slot_bytes", sizeof(uint32_t)), 256),
		.tag_mask = (uint32_t)slot_value(launch, signals, "tag_mask", 0),
		.recorded_lanes = RECORDED_LANES,
		.discipline = signals.discipline,
	};

	region.bank_stride =
		slot_value(launch, signals, "bank_stride", region.slot_count * region.slot_bytes);
	for (size_t op = 0; op < EPTRACE_OP_COUNT; op++)
		region.source[op] = (struct eptrace_slot_map){
			(uint32_t)MAX(slot_value(launch, signals, "slots_a_peer", 1), 1),
			(uint32_t)slot_value(launch, signals, "senders", is_sum ? 0 : rank_count)
		};
	return region;
}

/* Dispatch and combine may share their slots, and still lay them out differently. */
static void add_slots(struct adapted_group *group, const struct launch *launch,
		      struct site_signals signals)
{
	struct eptrace_region region = describe_slots(group, launch, signals);
	struct eptrace_region *kept = NULL;

	if (!region.base)
		return;
	for (size_t i = 0; i < group->regions.count; i++)
		kept = group->regions.items[i].base == region.base ? &group->regions.items[i]
								   : kept;
	if (kept) {
		region.buffer = kept->buffer;
		region.source[!launch->op] = kept->source[!launch->op];
		if (kept->discipline == EPTRACE_SLOTS_OTHER)
			region.discipline = EPTRACE_SLOTS_OTHER;
	} else {
		region.buffer = (uint32_t)group->regions.count;
		kept = ARRAY_PUSH(group->regions);
	}
	if (!kept || !memcmp(kept, &region, sizeof(region)))
		return;
	*kept = region;
	group__add_own_slots(&group->group, &region);
}

void adapted_group__distrust_slots(struct adapted_group *group)
{
	for (size_t i = 0; i < group->regions.count; i++) {
		struct eptrace_region *region = &group->regions.items[i];

		if (region->discipline != EPTRACE_SLOTS_CLEANED)
			continue;
		region->discipline = EPTRACE_SLOTS_OTHER;
		eptrace_ring__add_region(group->group.ring, region);
	}
}

static void explain_missing_probes(const struct site_block *block, int err)
{
	if (err == -ENOENT)
		SAY_ONCE_A_JOB(
			"no device events from a kernel of %.*s: 'eptrace nvcc' has not probed it",
			SPAN(block->library));
}

/* Returns whether all of the kernel's waits will be seen, with those of a barrier beside it. */
static bool bind_long_waits(struct adapted_group *group, const struct launch *launch)
{
	const struct site_block *block = launch->kernel.adapted->block;

	if (!site_block__has(block, SITE_WAIT) || !(settings__layers() & ATTACH_DEVICE))
		return false;

	const uint64_t barrier_key = value(launch, "barrier_key", 0);
	int err = group__bind_long_waits(&group->group, launch->function, group->key);

	if (!err && barrier_key)
		err = group__bind_long_waits(&group->group, launch->function, barrier_key);
	explain_missing_probes(block, err);
	return !err;
}

static bool bind_counting_probes(struct adapted_group *group, const struct launch *launch)
{
	const struct site_block *block = launch->kernel.adapted->block;

	if (group->group.probes == PROBES_NONE || !site_block__counts_calls(block))
		return false;

	int err = group__bind_probes(&group->group, launch->function, group->key);

	explain_missing_probes(block, err);
	return !err;
}

struct met_kernel adapted_group__meet(struct adapted_group *group, const struct launch *launch)
{
	struct met_kernel met = { .kernel = launch->kernel.adapted };
	const struct site_block *block = met.kernel->block;

	for (size_t i = 0; i < group->kernels.count; i++) {
		if (group->kernels.items[i].kernel == met.kernel)
			return group->kernels.items[i];
	}
	if (value(launch, "banks", 1) == 1)
		met.polled_bank = value(launch, "polled_bank", 0);
	add_facts(group, launch);
	add_slots(group, launch,
		  (struct site_signals){ span__of(""), block->discipline, block->at_least });
	for (size_t i = 0; i < block->more_signal_count; i++)
		add_slots(group, launch, block->more_signals[i]);
	met.is_counted = bind_counting_probes(group, launch);
	group->has_unseen_waits |= !bind_long_waits(group, launch);
	group->group.ring->header->long_waits.sees_all = !group->has_unseen_waits;

	struct met_kernel *kept = ARRAY_PUSH(group->kernels);

	if (kept)
		*kept = met;
	return met;
}
