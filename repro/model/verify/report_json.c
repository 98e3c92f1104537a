#include "repro/model/verify/report.h"

#include <inttypes.h>

static const char *boolean(bool value)
{
	return value ? "true" : "false";
}

/* `text` is UTF-8 with no control characters, or NULL. */
static void print_string(const char *before, const char *text, FILE *out)
{
	fputs(before, out);
	if (!text) {
		fputs("null", out);
		return;
	}
	fputc('"', out);
	for (; *text; text++) {
		if (*text == '"' || *text == '\\')
			fputc('\\', out);
		fputc(*text, out);
	}
	fputc('"', out);
}

static void print_faults(unsigned faults, FILE *out)
{
	const char *separator = "";

	fputs(", \"faults\": [", out);
	for (enum fault fault = 0; fault < FAULT_COUNT; fault++) {
		if (faults & FAULT_BIT(fault)) {
			print_string(separator, fault_names[fault], out);
			separator = ", ";
		}
	}
	fputc(']', out);
}

static void print_result(const char *calls, const struct verification *result, FILE *out)
{
	print_string("\"calls\": ", calls, out);
	print_string(", \"status\": ", verdict__name(verification__verdict(result)), out);
	print_faults(result->faults, out);
	fprintf(out, ", \"states\": %" PRIu64 ", \"finished\": %s, \"always_fails\": %s",
		result->states, boolean(result->end == SEARCH_FINISHED),
		boolean(result->always_fails));
	fprintf(out, ", \"max_lead\": %" PRIu64, result->lead);
}

static void begin(const struct report *report, FILE *out)
{
	const struct job *job = &report->opts->job;

	print_string("{\"schema\": 1, \"protocol\": ", report->protocol, out);
	print_string(", \"transport\": ", job->transport == JOB_PROXY ? "proxy" : "direct", out);
	fprintf(out, ", \"ranks\": %u, \"loop\": %s,\n", job->ranks,
		boolean(report->opts->endless));
	if (!job->calls)
		fputs(" \"results\": [", out);
}

static void sequence(const struct report *report, const char *calls,
		     const struct verification *result, FILE *out)
{
	fputs(report->sequences ? ",\n  {" : "\n  {", out);
	print_result(calls, result, out);
	fputc('}', out);
}

static void print_counterexample(const struct report *report, FILE *out)
{
	const struct narration *narration = &report->narration;
	uint64_t first = narration__first(narration);

	print_string("{\"calls\": ", report->example_calls, out);
	print_faults(narration->faults, out);
	fprintf(out, ", \"shortest\": %s, \"length\": %" PRIu64 ", \"steps\": [",
		boolean(report->shortest), narration->count);
	for (uint64_t n = first; n < narration->count; n++) {
		const struct narration_line *line = &narration->lines[n % NARRATION_LINES];

		fprintf(out, "%s\n  {\"rank\": %u, \"call\": %" PRIu64, n > first ? "," : "",
			line->rank, line->call);
		print_string(", \"text\": ", line->text, out);
		print_faults(line->faults, out);
		fputc('}', out);
	}
	fputs("]}", out);
}

static void end(const struct report *report, const char *calls, FILE *out)
{
	if (!calls)
		fprintf(out,
			"],\n \"sequences\": %" PRIu64 ", \"unsafe\": %" PRIu64
			", \"can_hang\": %" PRIu64 ", \"unfinished\": %" PRIu64 ",\n",
			report->sequences, report->unsafe, report->with_fault[FAULT_HANG],
			report->unfinished);
	fputc(' ', out);
	print_result(calls, &report->total, out);
	print_string(",\n \"stopped_because\": ", search_end__reason(report->total.end), out);
	print_string(", \"source\": ", report->source, out);
	fputs(",\n \"counterexample\": ", out);
	if (report->example_calls)
		print_counterexample(report, out);
	else
		fputs("null", out);
	fputs(",\n \"assumptions\": [", out);
	for (unsigned i = 0; report__assumption(report, i); i++)
		print_string(i ? ", " : "", report__assumption(report, i), out);
	fputs("]}\n", out);
}

const struct report_format report_as_json = { begin, sequence, end };
