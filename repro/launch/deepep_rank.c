#include "repro/launch/deepep_rank.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define SCRIPT "share/eptrace/repro/deepep/rank.py"

enum { DEFAULT_BLOCKS = 4, ONE_DAY_S = 24 * 3600 };

static void add_list(struct words *command, const char *name, const uint32_t *numbers,
		     uint32_t given, uint32_t count)
{
	char *text = NULL;
	size_t bytes;
	FILE *list = open_memstream(&text, &bytes);

	for (uint32_t i = 0; list && i < count; i++)
		fprintf(list, "%s%u", i ? "," : "", numbers[i % given]);
	if (list && fclose(list) == 0)
		words__add(command, "--%s=%s", name, text);
	free(text);
}

static const char *buffer_of(const struct plan *plan)
{
	if (plan->buffer == BUFFER_ELASTIC)
		return "elastic";
	return plan->algorithm == EPREF_LOW_LATENCY ? "ll" : "normal";
}

void deepep_rank__add_command(struct words *command, const struct request *request,
			      struct placement placement)
{
	const struct plan *plan = &request->plan;
	const char *python = getenv("EPTRACE_DEEPEP_PYTHON");
	char *calls = calls__text(&plan->calls);
	char mode[256];

	plan__describe(plan, mode, sizeof(mode));
	words__add(command, "%s", python && *python ? python : "python3");
	words__add(command, "-B");
	words__add(command, "%s/" SCRIPT, request->tree);
	words__add(command, "--rank=%u", placement.rank);
	words__add(command, "--ranks=%u", plan->ranks);
	words__add(command, "--one-host=%d", placement.one_host);
	words__add(command, "--rendezvous=%s/.rendezvous", request->out);
	words__add(command, "--mode=%s", mode);
	words__add(command, "--buffer=%s", buffer_of(plan));
	words__add(command, "--calls=%s", calls ? calls : "");
	words__add(command, "--iters=%" PRIu64, plan->iters);
	words__add(command, "--groups=%u", plan->groups);
	words__add(command, "--experts=%u", plan->experts);
	words__add(command, "--hidden=%u", plan->hidden);
	words__add(command, "--max-tokens=%u", plan->max_tokens);
	words__add(command, "--blocks=%u", plan->max_blocks ? plan->max_blocks : DEFAULT_BLOCKS);
	add_list(command, "topk", plan->topk, CALLS_MAX_HANDLES, CALLS_MAX_HANDLES);
	add_list(command, "tokens", plan->token_counts.given, plan->token_counts.length,
		 plan->ranks);
	words__add(command, "--seed=%" PRIu32, (uint32_t)plan->seed);
	words__add(command, "--timeout-s=%.0f",
		   plan->timeout_ms ? ceil(plan->timeout_ms / 1e3) : ONE_DAY_S);
	words__add(command, "--patience-s=%.0f", ceil(plan__patience_seconds(plan)));
	words__add(command, "--inject=%s",
		   plan->injection.kind == INJECT_NONE ? "none"
						       : injection__name(plan->injection.kind));
	words__add(command, "--inject-rank=%u", plan->injection.rank);
	words__add(command, "--inject-call=%" PRIu64, (uint64_t)plan->injection.call);
	free(calls);
}
