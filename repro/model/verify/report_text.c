#include "repro/model/verify/report.h"

#include <inttypes.h>
#include <string.h>

#define MAX_CALLS_SHOWN 72

static void print_faults(unsigned faults, FILE *out)
{
	for (enum fault fault = 0; fault < FAULT_COUNT; fault++) {
		if (faults & FAULT_BIT(fault))
			fprintf(out, " %s", fault_names[fault]);
	}
}

static void print_calls(const char *calls, FILE *out)
{
	fprintf(out, "\"%.*s%s\"", MAX_CALLS_SHOWN, calls,
		strlen(calls) > MAX_CALLS_SHOWN ? "..." : "");
}

static void begin(const struct report *report, FILE *out)
{
	(void)report;
	(void)out;
}

static void sequence(const struct report *report, const char *calls,
		     const struct verification *result, FILE *out)
{
	(void)report;
	if (verification__verdict(result) == VERDICT_SAFE)
		return;
	fprintf(out, "%-24s", calls);
	print_faults(result->faults, out);
	fputs(result->end == SEARCH_FINISHED ? "\n" : " (not finished)\n", out);
}

static void print_headline(const struct report *report, const char *calls, FILE *out)
{
	const struct job *job = &report->opts->job;
	enum verdict verdict = verification__verdict(&report->total);

	if (!calls && verdict != VERDICT_SAFE)
		fputc('\n', out);
	fprintf(out, "%s: ", verdict__name(verdict));
	if (calls)
		print_calls(calls, out);
	else if (verdict == VERDICT_SAFE)
		fprintf(out, "all %" PRIu64 " sequences", report->sequences);
	else
		fprintf(out, "%" PRIu64 " of %" PRIu64 " sequences",
			report->unsafe ? report->unsafe : report->unfinished, report->sequences);
	if (report->opts->endless)
		fputs(" in an endless loop", out);
	else if (job->iters > 1)
		fprintf(out, " %" PRIu64 " times", job->iters);
	fprintf(out, " under %s, %u ranks, %s transport\n", report->protocol, job->ranks,
		job->transport == JOB_PROXY ? "proxy" : "direct");
	if (report->source)
		fprintf(out, "%s\n", report->source);
}

static void print_reachable(const struct report *report, bool survey, FILE *out)
{
	fprintf(out, "\nReachable faults%s\n", survey ? ", and in how many sequences" : "");
	for (enum fault fault = 0; fault < FAULT_COUNT; fault++) {
		if (!report->with_fault[fault])
			continue;
		fprintf(out, "  %-12s", fault_names[fault]);
		if (survey)
			fprintf(out, "%6" PRIu64 " ", report->with_fault[fault]);
		fprintf(out, " %s\n", fault_meanings[fault]);
	}
	if (report->total.always_fails)
		fputs("  No schedule is free of faults.\n", out);
}

static void print_counterexample(const struct report *report, bool survey, FILE *out)
{
	const struct narration *narration = &report->narration;

	fputs(report->shortest ? "\nShortest counterexample"
			       : "\nA counterexample (maybe not the shortest)",
	      out);
	if (survey)
		fprintf(out, " to \"%s\"", report->example_calls);
	fputs(narration__first(narration) ? "\n  ...\n" : "\n", out);
	for (uint64_t n = narration__first(narration); n < narration->count; n++) {
		const struct narration_line *line = &narration->lines[n % NARRATION_LINES];

		fprintf(out, "  %3" PRIu64 "  rank %u, call %" PRIu64 " (%s) %s%s", n + 1,
			line->rank, line->call, line->word.text, line->text,
			line->faults ? "  <-" : "");
		print_faults(line->faults, out);
		fputc('\n', out);
	}
	if (report->saved)
		fputs("Its dumps are in the --out folder, for `eptrace analyze`.\n", out);
}

static void print_coverage(const struct verification *total, FILE *out)
{
	if (total->end != SEARCH_FINISHED) {
		fprintf(out, "\nThe search stopped after %" PRIu64 " states: %s.\n%s\n",
			total->states, search_end__reason(total->end),
			total->faults ? "There may be more faults."
				      : "It found no fault so far, which proves nothing.");
		return;
	}
	fprintf(out, "\nEvery interleaving was covered, in %" PRIu64 " states.\n", total->states);
	if (total->lead > 1)
		fprintf(out, "A rank can be lapped: another can get %" PRIu64 " calls ahead.\n",
			total->lead);
	else
		fputs("No rank is ever lapped: none gets more than one call ahead.\n", out);
}

static void end(const struct report *report, const char *calls, FILE *out)
{
	print_headline(report, calls, out);
	if (report->total.faults)
		print_reachable(report, !calls, out);
	if (report->example_calls)
		print_counterexample(report, !calls, out);
	print_coverage(&report->total, out);
	fputs("Assumptions\n", out);
	for (unsigned i = 0; report__assumption(report, i); i++)
		fprintf(out, "  %s\n", report__assumption(report, i));
}

const struct report_format report_as_text = { begin, sequence, end };
