#include "tracer/attach/shim/adapter_calls.h"

#include "tracer/attach/shim/adapter_groups.h"
#include "tracer/attach/shim/captured_calls.h"
#include "tracer/attach/shim/driver.h"
#include "tracer/attach/shim/event_marks.h"
#include "tracer/ring/session.h"

/* The values that are read from each launch. docs/adapters.md says what they mean. */
enum value {
	KEY,
	RANK,
	COMBINES,
	PHASES,
	TOKENS,
	POLLED_BANK,
	CLEANED_BANK,
	GENERATION,
	HOOK_KEY,
	OVERWRITES,
	IGNORED,
	FIRST_SHAPE,
	HIDDEN = FIRST_SHAPE,
	TOPK,
	DTYPE,
	MAX_TOKENS,
	EXPERTS,
	CHANNELS,
	QUEUE_TOKENS,
	VALUE_COUNT
};

static const char *const value_names[VALUE_COUNT] = {
	"key",		"rank",	      "combines",   "phases",	  "tokens",   "polled_bank",
	"cleaned_bank", "generation", "hook_key",   "overwrites", "ignored",  "hidden",
	"topk",		"dtype",      "max_tokens", "experts",	  "channels", "queue_tokens",
};

struct kernel_values {
	const struct adapted_kernel *kernel;
	int indices[VALUE_COUNT];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static ARRAY_OF(struct kernel_values) known_kernels;

/* Memory that another mode has used, before any group with banks there has made a call. */
static ARRAY_OF(uint64_t) overwritten;

/* Libraries that have launched a kernel of another build. */
static ARRAY_OF(struct span) other_builds;

static struct kernel_values values_of(const struct adapted_kernel *kernel)
{
	struct kernel_values values = { .kernel = kernel };

	for (size_t i = 0; i < known_kernels.count; i++) {
		if (known_kernels.items[i].kernel == kernel)
			return known_kernels.items[i];
	}
	for (size_t i = 0; i < VALUE_COUNT; i++) {
		int index = formulas__find(kernel->formulas, span__of(value_names[i]));
		bool counts = index < 0 || i < FIRST_SHAPE || kernel->block->values[index].is_shape;

		values.indices[i] = counts ? index : -1;
	}

	struct kernel_values *kept = ARRAY_PUSH(known_kernels);

	if (kept)
		*kept = values;
	return values;
}

/* Returns whether the address was listed, which it no longer is. */
static bool take_overwritten(uint64_t address)
{
	for (size_t i = 0; i < overwritten.count; i++) {
		if (overwritten.items[i] == address) {
			overwritten.items[i] = overwritten.items[--overwritten.count];
			return true;
		}
	}
	return false;
}

/* Tells the group whose banks lie at `address` of a kernel that is not its own. */
static void note_banks(const struct launch *launch, uint64_t address, enum eptrace_host_kind kind)
{
	struct adapted_group *group = adapted_groups__at(launch, address);
	const bool overwrites = kind == EPTRACE_BANKS_OVERWRITTEN;

	if (!group) {
		take_overwritten(address);

		uint64_t *listed = overwrites ? ARRAY_PUSH(overwritten) : NULL;

		if (listed)
			*listed = address;
		return;
	}

	const struct stream_capture capture = launch->capture;

	if (overwrites && group->is_overwritten && !capture.id)
		return;
	ring__note_between_calls(group->group.ring, kind, capture.id);
	if (capture.id)
		captured_calls__add(capture.graph, &group->group, capture.id);
	else
		group->is_overwritten = overwrites;
}

/* A launch that only receives completes the latest send with its key. */
static uint8_t pair_up(struct adapted_group *group, uint64_t hook_key, uint8_t phases)
{
	if (phases != EPTRACE_RECV) {
		group->hook_keys[++group->sends % MAX_PENDING_HOOKS] = hook_key;
		return group->sends % MAX_PENDING_HOOKS;
	}
	for (uint32_t back = 0; back < MAX_PENDING_HOOKS; back++) {
		if (group->hook_keys[(group->sends - back) % MAX_PENDING_HOOKS] == hook_key)
			return (group->sends - back) % MAX_PENDING_HOOKS;
	}
	return group->sends % MAX_PENDING_HOOKS;
}

/* Probes count the launches that have ended, and then no event follows each. */
static bool newest_is_pending(const struct adapted_group *group)
{
	const struct eptrace_progress *progress = &group->group.ring->header->progress;

	if (group->group.probes != PROBES_BOUND || !group->group.ends_are_counted)
		return group->group.events && event_marks__newest_is_pending(group->group.events);
	return group->has_workspace &&
	       eptrace_load(&progress->launches_ended) < eptrace_load(&progress->launches_enqueued);
}

/* The host may have waited for the other stream by itself, which leaves that launch ended. */
static bool may_overlap(struct adapted_group *group, void *stream, uint64_t capture)
{
	return !stream_order__launch(&group->last_launch, stream, capture) &&
	       (capture || newest_is_pending(group));
}

static void record_call(struct adapted_group *group, const struct launch *launch,
			const uint64_t *read)
{
	const uint64_t capture = launch->capture.id;
	const uint8_t phases = read[PHASES] & EPTRACE_BOTH_PHASES;
	const uint16_t flags = launch->is_counted ? 0 : group__expect_unprobed(&group->group);
	const struct eptrace_host_event event = {
		.kind = EPTRACE_CALL,
		.flags = may_overlap(group, launch->stream, capture) && phases != EPTRACE_RECV
				 ? EPTRACE_UNORDERED
				 : 0,
		.body.set_call.call = { .stream = (uintptr_t)launch->stream,
					.tokens = (uint32_t)read[TOKENS],
					.hidden = (uint32_t)read[HIDDEN],
					.topk = (uint32_t)read[TOPK],
					.op = (uint8_t)launch->op,
					.phases = phases,
					.dtype = (uint8_t)read[DTYPE],
					.pairing = pair_up(group, read[HOOK_KEY], phases) },
		.body.set_call.settings = { (uint32_t)read[MAX_TOKENS], (uint32_t)read[EXPERTS],
					    (uint32_t)read[CHANNELS],
					    (uint32_t)read[QUEUE_TOKENS] },
	};
	const struct eptrace_launch banks = {
		.signal_bank = read[POLLED_BANK],
		.cleaned_bank = phases == EPTRACE_RECV ? 0 : read[CLEANED_BANK],
		.generation = (uint32_t)read[GENERATION],
		.blocks = launch->blocks,
	};

	if (read[EXPERTS] && group->experts && read[EXPERTS] != group->experts)
		adapted_group__distrust_slots(group);
	group->experts = read[EXPERTS] ? (uint32_t)read[EXPERTS] : group->experts;
	if (take_overwritten(group->key))
		ring__note_between_calls(group->group.ring, EPTRACE_BANKS_OVERWRITTEN, 0);
	group->is_overwritten &= capture != 0;
	group->has_received |= phases != EPTRACE_SEND;
	ring__call(group->group.ring, event, capture);
	eptrace_ring__launch(group->group.ring, &banks, flags);
}

static bool is_other_build(struct span library)
{
	for (size_t i = 0; i < other_builds.count; i++) {
		if (span__equals(other_builds.items[i], library))
			return true;
	}
	return false;
}

static void note_other_build(struct span library)
{
	struct span *listed = is_other_build(library) ? NULL : ARRAY_PUSH(other_builds);

	if (listed)
		*listed = library;
}

/* Some kernels of another build may still match, and half of a group's calls would mislead. */
static bool may_be_partly_known(const struct launch *launch, uint64_t key)
{
	if (!is_other_build(launch->kernel.adapted->block->library))
		return false;

	const struct adapted_group *group = adapted_groups__at(launch, key);

	return !group || !group->has_received;
}

static void begin(struct launch *launch)
{
	const struct site_block *block = launch->kernel.adapted->block;
	const struct kernel_values values = values_of(launch->kernel.adapted);
	uint64_t read[VALUE_COUNT] = { [RANK] = UINT32_MAX, [COMBINES] = block->is_combine };

	for (size_t i = 0; i < VALUE_COUNT; i++) {
		if (values.indices[i] >= 0)
			read[i] = launch__value_at(launch, values.indices[i], read[i]);
	}
	if (read[IGNORED] || may_be_partly_known(launch, read[KEY]))
		return;
	launch->capture = driver__capture(launch->stream);
	if (block->is_clean) {
		note_banks(launch, read[KEY], EPTRACE_BANKS_CLEANED);
		return;
	}
	if (read[OVERWRITES])
		note_banks(launch, read[OVERWRITES], EPTRACE_BANKS_OVERWRITTEN);

	struct adapted_group *group = adapted_groups__find(launch, read[KEY], (uint32_t)read[RANK]);

	if (!group)
		return;
	launch->group = &group->group;
	launch->op = read[COMBINES] ? EPTRACE_COMBINE : EPTRACE_DISPATCH;

	const struct met_kernel met = adapted_group__meet(group, launch);

	launch->phases = read[PHASES] & EPTRACE_BOTH_PHASES ?: EPTRACE_BOTH_PHASES;
	launch->is_counted = met.is_counted;
	read[POLLED_BANK] = read[POLLED_BANK] ? read[POLLED_BANK] : met.polled_bank;
	record_call(group, launch, read);
}

bool adapter_calls__begin(struct launch *launch)
{
	const struct adapted_kernel *kernel = launch->kernel.adapted;
	const struct site_block *block = kernel->block;

	if (!block->discipline && !block->is_clean &&
	    block->argument_bytes != SITE_UNKNOWN_ARGUMENTS)
		return false;
	if (!kernel->formulas)
		SAY_ONCE_A_JOB(
			"a kernel of %.*s is traced as any kernel: its arguments are not those that the adapter knows",
			SPAN(block->library));
	pthread_mutex_lock(&lock);
	if (kernel->formulas)
		begin(launch);
	else
		note_other_build(block->library);
	pthread_mutex_unlock(&lock);
	return launch->group;
}

void adapter_calls__end(const struct launch *launch, int result, const char *api)
{
	const struct stream_capture capture = launch->capture;

	if (result && !cuda_error__is_fatal(result)) {
		eptrace_ring__call_failed(launch->group->ring, result, api);
		return;
	}
	if (!launch->is_counted)
		group__count_unprobed(launch->group, launch->stream, launch->phases, capture.id);
	if (capture.id)
		captured_calls__add(capture.graph, launch->group, capture.id);
	else
		group__follow(launch->group, launch->stream);
}

void adapter_calls__memory_freed(uint64_t address, uint64_t bytes)
{
	pthread_mutex_lock(&lock);
	adapted_groups__close_in(address, bytes);
	for (size_t i = overwritten.count; i--;) {
		if (overwritten.items[i] - address <= bytes)
			overwritten.items[i] = overwritten.items[--overwritten.count];
	}
	pthread_mutex_unlock(&lock);
}
