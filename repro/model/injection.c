#include "repro/model/injection.h"

#include "repro/model/launches.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* How far to look for a call in which a fault can show, if none was named. */
#define SEARCHED_CALLS 64

static const char *const names[INJECT_KIND_END] = {
	[INJECT_NONE] = "none",
	[INJECT_SKIP_CLEAN] = "skip-clean",
	[INJECT_SKIP_CALL] = "skip-call",
	[INJECT_BAD_ADDRESS] = "bad-address",
	[INJECT_STALL] = "stall",
	[INJECT_KILL] = "kill",
	[INJECT_LATE_CLEAN] = "late-clean",
	[INJECT_DROP_SIGNAL] = "drop-signal",
	[INJECT_CONFIG] = "config",
	[INJECT_OVERFLOW] = "overflow",
	[INJECT_MASK] = "mask",
	[INJECT_HOG] = "hog",
	[INJECT_NO_SYNC] = "no-sync",
	[INJECT_HANDLE_STRIDE] = "handle-stride",
};

const char *injection__name(enum injection_kind kind)
{
	return names[kind];
}

static int parse_kind(struct injection *injection, const char *text, size_t length,
		      struct refusal *refusal)
{
	char list[256] = "";

	for (enum injection_kind kind = INJECT_NONE + 1; kind < INJECT_KIND_END; kind++) {
		size_t used = strlen(list);

		if (strlen(names[kind]) == length && memcmp(names[kind], text, length) == 0) {
			injection->kind = kind;
			return 0;
		}
		snprintf(list + used, sizeof(list) - used, "%s%s", used ? ", " : "", names[kind]);
	}
	return refusal__set(refusal, "'%.*s' is none of %s", length < 40 ? (int)length : 40, text,
			    list);
}

/* Reads the number after `mark`, if the text goes on with one. */
static bool parse_number(const char **text, char mark, uint64_t *value)
{
	char *end;

	if (**text != mark || !isdigit((unsigned char)(*text)[1]))
		return false;
	*value = strtoull(*text + 1, &end, 10);
	*text = end;
	return true;
}

int injection__parse(struct injection *injection, const char *text, struct refusal *refusal)
{
	const char *rest = text + strcspn(text, "@");
	uint64_t rank;

	*injection = (struct injection){ .rank = INJECTION_ANY_RANK };
	if (parse_kind(injection, text, (size_t)(rest - text), refusal))
		return -EINVAL;
	if (parse_number(&rest, '@', &rank)) {
		if (rank >= INJECTION_ANY_RANK)
			return refusal__set(refusal, "'%.60s' names no rank", text);
		injection->rank = (uint32_t)rank;
		if (parse_number(&rest, ':', &injection->call) && !injection->call)
			return refusal__set(refusal, "'%.60s': calls count from 1", text);
	}
	if (*rest)
		return refusal__set(refusal, "'%.60s' is not KIND@RANK:CALL, such as stall@1:3",
				    text);
	return 0;
}

/* The sends of three calls in a row. One that the job does not make has number 0. */
struct neighbours {
	struct launch before, call, after;
	bool barrier_follows; /* between `call` and `after` */
};

static int find_neighbours(const struct job *job, uint64_t number, struct neighbours *found)
{
	struct launches launches;
	struct launch launch;

	*found = (struct neighbours){ 0 };
	if (launches__init(&launches, job))
		return -ENOMEM;
	while (!found->after.number && launches__next(&launches, &launch)) {
		if (launch.step.barrier && launch.number == number)
			found->barrier_follows = true;
		if (!(launch.step.phases & PROTOCOL_SEND))
			continue;
		if (launch.number + 1 == number)
			found->before = launch;
		else if (launch.number == number)
			found->call = launch;
		else if (launch.number == number + 1)
			found->after = launch;
	}
	launches__release(&launches);
	return 0;
}

static const char *why_no_clean_matters(const struct job *job, const struct neighbours *calls)
{
	if (job->high_throughput || calls->call.plan.clean_bank == PROTOCOL_NO_BANK)
		return "in this mode no call cleans a signal bank";
	if (!calls->after.number)
		return "no later call uses the bank that it cleans";
	if (calls->after.plan.first_slot != calls->call.plan.clean_bank * job->ranks)
		return "the next call does not use the bank that it cleans";
	return NULL;
}

static const char *why_not_skip_clean(const struct job *job, const struct neighbours *calls)
{
	const struct launch *before = &calls->before;
	const struct launch *after = &calls->after;
	const char *why = why_no_clean_matters(job, calls);

	if (why)
		return why;
	if (!before->number || before->plan.first_slot != after->plan.first_slot)
		return "the bank that it cleans holds no signals yet";
	if (!job->protocol->accepts(&after->call, &after->plan,
				    job->protocol->encode(&before->call, &before->plan, 0)))
		return "this protocol does not accept the signals that would be left";
	return NULL;
}

static const char *why_not_late_clean(const struct job *job, const struct neighbours *calls)
{
	const char *why = why_no_clean_matters(job, calls);

	if (!why && calls->barrier_follows)
		return "the barrier after it keeps its peers' next signals back until it has cleaned";
	return why;
}

static const char *why_not_in_call(enum injection_kind kind, const struct job *job,
				   const struct neighbours *calls)
{
	const struct calls_step *step = &calls->call.step;

	switch (kind) {
	case INJECT_SKIP_CLEAN:
		return why_not_skip_clean(job, calls);
	case INJECT_LATE_CLEAN:
		return why_not_late_clean(job, calls);
	case INJECT_SKIP_CALL:
		if (step->graph)
			return "one call cannot be left out of a graph";
		return calls->after.number ? NULL
					   : "no call follows, so the rank would only be done";
	case INJECT_OVERFLOW:
		if (step->graph)
			return "a graph has fixed its number of tokens";
		return step->op == PROTOCOL_DISPATCH ? NULL : "only a dispatch is given tokens";
	case INJECT_NO_SYNC:
		if (step->op != PROTOCOL_COMBINE || step->phases != PROTOCOL_SEND)
			return "it needs a split combine, as in \"dA CA rA\"";
		return NULL;
	default:
		return NULL;
	}
}

static bool changes_handle(const struct calls *calls)
{
	uint32_t used = 0;

	for (uint32_t i = 0; i < calls->count; i++)
		used |= calls->steps[i].barrier ? 0 : 1U << calls->steps[i].handle;
	return used & (used - 1);
}

static const char *why_not_in_job(enum injection_kind kind, const struct job *job, bool on_gpu)
{
	bool needs_signals = kind == INJECT_SKIP_CLEAN || kind == INJECT_LATE_CLEAN ||
			     kind == INJECT_DROP_SIGNAL || kind == INJECT_MASK ||
			     kind == INJECT_NO_SYNC || kind == INJECT_HANDLE_STRIDE;

	if (job->ranks < 2 && kind != INJECT_BAD_ADDRESS && kind != INJECT_OVERFLOW)
		return "it needs two ranks or more";
	if (kind == INJECT_HOG && !on_gpu)
		return "it needs the cuda back end";
	if (needs_signals && job->transport == JOB_NCCL)
		return "the nccl transport has no signals or banks";
	if (job->high_throughput && needs_signals && kind != INJECT_DROP_SIGNAL)
		return "it occurs in low latency only";
	if (kind == INJECT_HANDLE_STRIDE && !changes_handle(job->calls))
		return "it needs two handles, as in \"dA dB cA cB\"";
	return NULL;
}

int injection__resolve(struct injection *injection, const struct job *job, bool on_gpu,
		       struct refusal *refusal)
{
	const char *name = names[injection->kind];
	uint64_t first = injection->call ? injection->call : 1;
	uint64_t last = injection->call ? injection->call : SEARCHED_CALLS;
	uint64_t made;

	if (injection->kind == INJECT_NONE)
		return 0;
	if (__builtin_mul_overflow(calls__numbered(job->calls), job->iters, &made))
		made = UINT64_MAX;
	if (injection->rank == INJECTION_ANY_RANK)
		injection->rank = job->ranks - 1;
	if (injection->rank >= job->ranks)
		return refusal__set(refusal, "%s names rank %u, but the ranks are 0 to %u", name,
				    injection->rank, job->ranks - 1);
	if (first > made)
		return refusal__set(refusal, "%s names call %" PRIu64 ", but the last is %" PRIu64,
				    name, first, made);

	const char *why = why_not_in_job(injection->kind, job, on_gpu);

	if (why)
		return refusal__set(refusal, "%s cannot show: %s", name, why);
	for (uint64_t call = first; call <= last && call <= made; call++) {
		struct neighbours calls;

		if (find_neighbours(job, call, &calls))
			return -ENOMEM;
		why = why_not_in_call(injection->kind, job, &calls);
		if (!why) {
			injection->call = call;
			return 0;
		}
	}
	if (!injection->call)
		return refusal__set(refusal, "%s cannot show in these calls: %s", name, why);
	return refusal__set(refusal, "%s cannot show in call %" PRIu64 ": %s", name, first, why);
}
