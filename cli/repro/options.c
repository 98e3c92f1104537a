#include "cli/repro/options.h"

#include "cli/arguments.h"
#include "cli/install_tree.h"
#include "repro/model/sim.h"
#include "repro/plan/scenario.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>

#define ONE_DAY_MS (24ULL * 3600 * 1000)

enum option_id {
	/* read_mode() */
	BACKEND = 256,
	LIBRARY,
	PROTOCOL,
	CALLS,
	ALGO,
	LAYOUT,
	TRANSPORT,
	GIN,
	INJECT,
	VARY,
	LADDER,
	MASKING,
	/* read_number() */
	RANKS,
	ITERS,
	EXPERTS,
	HIDDEN,
	TOPK,
	TOKENS,
	MAX_TOKENS,
	GROUPS,
	BLOCKS,
	JITTER,
	JITTER_US,
	TIMEOUT_MS,
	SEED,
	/* read_process_option() */
	LAUNCHER,
	KERNELS,
	OUT,
	CLOCK_SKEW_MS,
	HANG_TIMEOUT,
	RING,
	RING_DIR,
	RING_SIZE,
	LAYERS,
	ON_DUMP,
	HELP,
	VERSION,
};

#define VALUE(name, id)                           \
	{                                         \
		name, required_argument, NULL, id \
	}
#define FLAG(name, id)                      \
	{                                   \
		name, no_argument, NULL, id \
	}

static const struct option options[] = {
	VALUE("ranks", RANKS),
	VALUE("launcher", LAUNCHER),
	VALUE("backend", BACKEND),
	VALUE("library", LIBRARY),
	VALUE("protocol", PROTOCOL),
	VALUE("calls", CALLS),
	VALUE("iters", ITERS),
	VALUE("algo", ALGO),
	VALUE("layout", LAYOUT),
	VALUE("transport", TRANSPORT),
	VALUE("gin", GIN),
	VALUE("experts", EXPERTS),
	VALUE("hidden", HIDDEN),
	VALUE("topk", TOPK),
	VALUE("tokens", TOKENS),
	VALUE("max-tokens", MAX_TOKENS),
	FLAG("vary", VARY),
	FLAG("ladder", LADDER),
	VALUE("groups", GROUPS),
	VALUE("blocks", BLOCKS),
	FLAG("masking", MASKING),
	VALUE("inject", INJECT),
	VALUE("jitter", JITTER),
	VALUE("jitter-us", JITTER_US),
	VALUE("timeout-ms", TIMEOUT_MS),
	VALUE("seed", SEED),
	VALUE("clock-skew-ms", CLOCK_SKEW_MS),
	VALUE("kernels", KERNELS),
	VALUE("out", OUT),
	VALUE("hang-timeout", HANG_TIMEOUT),
	VALUE("ring", RING),
	VALUE("ring-dir", RING_DIR),
	VALUE("ring-size", RING_SIZE),
	VALUE("layers", LAYERS),
	VALUE("on-dump", ON_DUMP),
	FLAG("help", HELP),
	FLAG("version", VERSION),
	{ 0 },
};

/* One option as the user gave it. */
struct given {
	char name[32];
	const char *text;
};

static bool read_count(const struct given *given, uint32_t min, uint32_t max, uint32_t *value)
{
	uint64_t wide;

	if (!arguments__integer(given->name, given->text, min, max, &wide))
		return false;
	*value = (uint32_t)wide;
	return true;
}

/* Returns how many there were, or 0 after an error. The rest of `values` is zeroed. */
static uint32_t read_list(const struct given *given, uint32_t min, uint32_t max, uint32_t *values,
			  uint32_t capacity)
{
	struct given item = *given;
	const char *rest = given->text;
	char text[64];

	memset(values, 0, capacity * sizeof(*values));
	item.text = text;
	for (uint32_t count = 1; count <= capacity; count++) {
		size_t length = strcspn(rest, ",");

		snprintf(text, sizeof(text), "%.*s", length < sizeof(text) ? (int)length : INT_MAX,
			 rest);
		if (!read_count(&item, min, max, &values[count - 1]))
			return 0;
		if (!rest[length])
			return count;
		rest += length + 1;
	}
	arguments__usage_error("%s takes at most %u numbers", given->name, capacity);
	return 0;
}

/* The choices are those of an enum, from its value `first` on. */
static bool read_choice(const struct given *given, const char *const *names, unsigned first,
			unsigned *value)
{
	int index = arguments__choice(given->name, given->text, names);

	*value = first + (unsigned)index;
	return index >= 0;
}

static bool read_text(const struct given *given, const char **value)
{
	*value = given->text;
	if (!*given->text)
		arguments__usage_error("%s needs a value", given->name);
	return *given->text;
}

static bool read_injection(const struct given *given, struct injection *injection)
{
	struct refusal refusal;

	if (injection__parse(injection, given->text, &refusal) == 0)
		return true;
	arguments__usage_error("%s: %s", given->name, refusal.text);
	return false;
}

#define NAMES(...) ((const char *const[]){ __VA_ARGS__, NULL })

static bool read_mode(struct request *request, enum option_id id, const struct given *given)
{
	struct plan *plan = &request->plan;

	request->path_given |= id == TRANSPORT || id == GIN;
	switch (id) {
	case BACKEND:
		return read_choice(given, plan_backend_names + 1, 1, &plan->backend);
	case LIBRARY:
		return read_choice(given, plan_library_names, 0, &plan->library);
	case ALGO:
		return read_choice(given, NAMES("ll", "ht"), 1, &plan->algorithm);
	case LAYOUT:
		return read_choice(given,
				   NAMES("expert-major", "rank-major", "token-major", "flat"), 1,
				   &plan->layout);
	case TRANSPORT:
		return read_choice(given, NAMES("direct", "proxy", "nccl"), 0, &plan->transport);
	case GIN:
		return read_choice(given, plan_gin_names, 0, &plan->gin);
	case PROTOCOL:
		return read_text(given, &plan->protocol_word);
	case CALLS:
		return read_text(given, &plan->calls_text);
	case INJECT:
		return read_injection(given, &plan->injection);
	case VARY:
		return plan->vary = true;
	case LADDER:
		return plan->ladder = true;
	default:
		return plan->masking = true;
	}
}

static bool read_number(struct plan *plan, enum option_id id, const struct given *given)
{
	struct token_counts *counts = &plan->token_counts;

	switch (id) {
	case RANKS:
		return read_count(given, 1, SIM_MAX_RANKS, &plan->ranks);
	case ITERS:
		return arguments__integer(given->name, given->text, 1, 1ULL << 40, &plan->iters);
	case EXPERTS:
		return read_count(given, 1, UINT16_MAX, &plan->experts);
	case HIDDEN:
		return read_count(given, PATTERN_MIN_HIDDEN, 1U << 16, &plan->hidden);
	case TOPK:
		return read_list(given, 1, EPREF_MAX_TOPK, plan->topk, CALLS_MAX_HANDLES);
	case TOKENS:
		return (counts->length = read_list(given, 0, PLAN_MAX_TOKENS, counts->given,
						   EXCHANGE_MAX_TOKEN_COUNTS));
	case MAX_TOKENS:
		return read_count(given, 1, PLAN_MAX_TOKENS, &plan->max_tokens);
	case GROUPS:
		return read_count(given, 1, PLAN_MAX_GROUPS, &plan->groups);
	case BLOCKS:
		return read_count(given, 1, 1024, &plan->max_blocks);
	case JITTER:
		plan->jitter = true;
		return arguments__integer(given->name, given->text, 0, INT64_MAX,
					  &plan->jitter_seed);
	case JITTER_US:
		return read_count(given, 1, 1000000, &plan->jitter_us);
	case TIMEOUT_MS:
		return read_count(given, 0, ONE_DAY_MS, &plan->timeout_ms);
	default:
		return arguments__integer(given->name, given->text, 0, UINT64_MAX, &plan->seed);
	}
}

static bool read_process_option(struct request *request, enum option_id id,
				const struct given *given)
{
	switch (id) {
	case LAUNCHER:
		return read_text(given, &request->launcher);
	case KERNELS:
		return read_text(given, &request->kernels);
	case OUT:
		return read_text(given, &request->out);
	case CLOCK_SKEW_MS:
		return read_count(given, 0, ONE_DAY_MS, &request->clock_skew_ms);
	case HANG_TIMEOUT:
		request->hang_seconds_given = true;
		return arguments__seconds(given->name, given->text, &request->plan.hang_seconds);
	default:
		words__add(&request->run_options, "%s=%s", given->name, given->text);
		return id != RING ||
		       arguments__choice(given->name, given->text, NAMES("mapped", "device")) >= 0;
	}
}

static bool read_option(struct request *request, enum option_id id, const struct given *given)
{
	if (id < RANKS)
		return read_mode(request, id, given);
	if (id < LAUNCHER)
		return read_number(&request->plan, id, given);
	return read_process_option(request, id, given);
}

/* With `hand_on`, the options are also kept as words. Leaves optind at the first operand. */
static enum repro_action read_options(struct request *request, int argc, char **argv, bool hand_on)
{
	optind = 0;
	for (int id; (id = arguments__next(argc, argv, options, false)) != -1;) {
		struct given given = { .text = optarg };
		const struct option *option = options;

		if (id == HELP || id == VERSION || id == '?')
			return id == HELP      ? ACTION_HELP
			       : id == VERSION ? ACTION_VERSION
					       : ACTION_REFUSE;
		while (option->val != id)
			option++;
		snprintf(given.name, sizeof(given.name), "--%s", option->name);
		if (!read_option(request, (enum option_id)id, &given))
			return ACTION_REFUSE;
		if (hand_on && id != LAUNCHER)
			words__add(&request->options, "%s%s%s", given.name,
				   option->has_arg ? "=" : "", option->has_arg ? given.text : "");
	}
	return ACTION_RUN;
}

static void start_afresh(struct request *request)
{
	*request = (struct request){
		.plan.timeout_ms = PLAN_DEFAULT_TIMEOUT,
		.out = "eptrace-dumps",
		.clock_skew_ms = 1,
	};
}

/* Reads the command line again, on top of the scenario's options. */
static enum repro_action read_scenario(struct request *request, const struct scenario *scenario,
				       int argc, char **argv)
{
	char *words[SCENARIO_MAX_OPTIONS + 2] = { argv[0] };
	int count = 1;

	for (const char *const *option = scenario->options; *option; option++)
		words[count++] = (char *)*option;
	repro_options__release(request);
	start_afresh(request);
	request->plan.wedge = scenario->wedge;
	words__add(&request->options, "%s", scenario->name);
	read_options(request, count, words, false);
	return read_options(request, argc, argv, true);
}

static enum repro_action read_operand(struct request *request, int argc, char **argv)
{
	const char *operand = argv[optind];
	const struct scenario *scenario = scenario__find(operand);

	if (optind + 1 < argc)
		arguments__usage_error(
			"one scenario at a time, not '%s' and '%s'; calls need quotes", operand,
			argv[optind + 1]);
	else if (scenario)
		return read_scenario(request, scenario, argc, argv);
	else if (strcmp(operand, "matrix") == 0)
		return ACTION_MATRIX;
	else if (strcmp(operand, "list") == 0)
		return ACTION_LIST;
	else
		arguments__usage_error("there is no scenario '%s': see 'eptrace-repro list'",
				       operand);
	return ACTION_REFUSE;
}

enum repro_action repro_options__parse(struct request *request, int argc, char **argv)
{
	enum repro_action action;

	start_afresh(request);
	action = read_options(request, argc, argv, true);
	if (action == ACTION_RUN && optind < argc)
		action = read_operand(request, argc, argv);
	request->tree = install_tree__path(".");
	if (request->tree)
		return action;
	arguments__usage_error("cannot find where it is installed: %s", strerror(errno));
	return ACTION_REFUSE;
}

bool repro_options__resolve(struct request *request)
{
	char headers[PATH_MAX];
	struct refusal refusal;

	snprintf(headers, sizeof(headers), "%s/" PROTOCOL_FILE_HEADERS, request->tree);
	if (plan__resolve(&request->plan, headers, &refusal) == 0)
		return true;
	arguments__usage_error("%s", refusal.text);
	return false;
}

void repro_options__release(struct request *request)
{
	plan__release(&request->plan);
	words__release(&request->options);
	words__release(&request->run_options);
	free(request->tree);
}
