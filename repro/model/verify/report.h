/* What `verify` prints, as text or as JSON. */
#ifndef REPRO_MODEL_VERIFY_REPORT_H
#define REPRO_MODEL_VERIFY_REPORT_H

#include "repro/model/verify/narration.h"

#include <stdio.h>

struct report {
	const struct verify_opts *opts; /* job.calls is NULL for a survey of all calls */
	const char *protocol;		/* its name, fit to print */
	const char *source;		/* where the calls came from, if not from the user */
	/* Over all sequences: the union of the faults, the sum of the states, the worst end. */
	struct verification total;
	uint64_t sequences;
	uint64_t unsafe;
	uint64_t unfinished;
	uint64_t with_fault[FAULT_COUNT];
	bool mixes_handles;
	/* If there is a counterexample. */
	char *example_calls;
	struct narration narration;
	bool shortest;
	bool saved;
};

struct report_format {
	void (*begin)(const struct report *report, FILE *out);
	/* For each sequence of a survey, before the report counts it. */
	void (*sequence)(const struct report *report, const char *calls,
			 const struct verification *result, FILE *out);
	/* `calls` is NULL for a survey. */
	void (*end)(const struct report *report, const char *calls, FILE *out);
};

extern const struct report_format report_as_text;
extern const struct report_format report_as_json;

void report__count(struct report *report, const struct calls *calls,
		   const struct verification *result);

/* Returns the assumptions one by one, from 0 on, and then NULL. */
const char *report__assumption(const struct report *report, unsigned index);

const char *verdict__name(enum verdict verdict);

/* Why a search stopped early. NULL for SEARCH_FINISHED. */
const char *search_end__reason(enum search_end end);

#endif
