/* Finds the reports in a file, to which a user may have added one after another. */
#include "analyzer/read/ras/ras.h"

#include "base/embed.h"

EMBED_FILE(ras_sql, "analyzer/read/ras/ras.sql");

static const char text_start[] = "NCCL version ";

/* What comes before a report that was read straight from the socket. */
static struct span skip_replies(struct span rest)
{
	rest = span__trim(rest);
	while (span__starts_with(rest, "OK") || span__starts_with(rest, "SERVER PROTOCOL ")) {
		span__take_until(&rest, '\n');
		rest = span__trim(rest);
	}
	return rest;
}

bool ras__recognize(struct input *input)
{
	struct span head = skip_replies(recorder__head(input));

	if (span__starts_with(head, "{"))
		return span__find(head, "\"secondary_hash\"") ||
		       span__find(head, "\"communicators_count\"");
	return span__starts_with(head, text_start) &&
	       span__find(span__take_until(&head, '\n'), " compiled with CUDA ") &&
	       span__starts_with(head, "CUDA runtime version ");
}

/* No string in a report holds a brace. */
static const char *end_of_json(struct span text)
{
	long depth = 0;

	for (const char *at = text.start; at < text.end; at++) {
		depth += (*at == '{') - (*at == '}');
		if (!depth)
			return at + 1;
	}
	return text.end;
}

/* The start of the next line that begins a report. */
static const char *next_report(struct span rest)
{
	do
		span__take_until(&rest, '\n');
	while (span__length(rest) && *rest.start != '{' && !span__starts_with(rest, text_start));
	return rest.start;
}

void ras__read(struct input *input)
{
	struct text_file file;
	unsigned count = 0;

	if (!recorder__load(input, RAS_FORM, &file))
		return;
	for (struct span rest = skip_replies(file.text); span__length(rest);) {
		const bool is_json = *rest.start == '{';
		struct span report = { rest.start,
				       is_json ? end_of_json(rest) : next_report(rest) };

		if (count++ == RAS_MAX_REPORTS) {
			input__warn(input, "past the limit of %u reports; the rest is not read",
				    RAS_MAX_REPORTS);
			break;
		}

		const int64_t id = recorder__add_file(input, "ras");

		if (is_json)
			recorder__take_json(input, RAS_FORM, report, ras_sql);
		else
			ras_text__take(input, id, report);
		rest = skip_replies((struct span){ report.end, rest.end });
		if (span__length(rest) && *rest.start != '{' &&
		    !span__starts_with(rest, text_start))
			rest.start = next_report(rest);
	}
	free(file.bytes);
}
