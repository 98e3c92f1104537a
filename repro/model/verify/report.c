#include "repro/model/verify/report.h"

#include <sys/param.h>

void report__count(struct report *report, const struct calls *calls,
		   const struct verification *result)
{
	struct verification *total = &report->total;

	total->always_fails = result->always_fails && (total->always_fails || !report->sequences);
	total->faults |= result->faults;
	total->states += result->states;
	total->lead = MAX(total->lead, result->lead);
	if (total->end == SEARCH_FINISHED)
		total->end = result->end;
	report->sequences++;
	report->unsafe += result->faults != 0;
	report->unfinished += result->end != SEARCH_FINISHED;
	report->mixes_handles |= calls->handles > 1;
	for (enum fault fault = 0; fault < FAULT_COUNT; fault++)
		report->with_fault[fault] += (result->faults & FAULT_BIT(fault)) != 0;
}

const char *report__assumption(const struct report *report, unsigned index)
{
	const struct verify_opts *opts = report->opts;
	const char *assumptions[6] = {
		"Memory is sequentially consistent, so this says nothing about fences.",
		"All ranks make the same calls, each on one stream, and none is masked.",
	};
	unsigned count = 2;

	if (opts->job.transport == JOB_PROXY)
		assumptions[count++] =
			"The proxy delivers everything, in order for each peer; a rank's own tokens bypass it.";
	if (report->mixes_handles && !opts->topk[1] && !report->source &&
	    !opts->job.protocol->rules().payload_stride_per_group)
		assumptions[count++] =
			"All handles have one top-k. This protocol sizes banks by handle: try --topk 8,2 too.";
	assumptions[count++] = "The result holds for this number of ranks.";
	return index < count ? assumptions[index] : NULL;
}

const char *verdict__name(enum verdict verdict)
{
	static const char *const names[] = {
		[VERDICT_SAFE] = "safe",
		[VERDICT_NOT_FINISHED] = "not finished",
		[VERDICT_UNSAFE] = "unsafe",
	};

	return names[verdict];
}

const char *search_end__reason(enum search_end end)
{
	static const char *const reasons[] = {
		[SEARCH_FINISHED] = NULL,
		[SEARCH_OUT_OF_MEMORY] = "it ran out of memory (--max-memory)",
		[SEARCH_OUT_OF_STATES] = "it reached the limit on states (--max-states)",
		[SEARCH_OUT_OF_TIME] = "it ran out of time (--max-seconds)",
		[SEARCH_LOOP_OPEN] = "the loop did not come back to an earlier state",
	};

	return reasons[end];
}
