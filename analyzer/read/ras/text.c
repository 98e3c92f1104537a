/*
 * A report in text has a table of communicators, and then a paragraph for each thing that is amiss
 * in one. It counts the ranks that are alike, and names them only if they are few:
 *
 *   #0-0 (22ab2256b40d8922) MISMATCH
 *     Communicator ranks have different AllReduce operation counts
 *     3 ranks have launched up to operation 5
 *     Rank 1 has launched up to operation 4 -- GPU 0 managed by process 967 on node 10.0.0.1
 */
#include "analyzer/read/ras/ras.h"

#include "analyzer/common/row.h"

enum { MAX_LINE_BYTES = 256 };

struct group {
	long size;	 /* of each of its communicators */
	long mismatches; /* communicators whose paragraph has yet to come */
};

struct report {
	struct row row;
	int64_t file;
	const char *refusal;
	long job_ranks;
	bool totals_follow, has_warnings;
	ARRAY_OF(struct group) groups;
	ARRAY_OF(long) dead_pids;
	bool lists_the_dead;

	/* The paragraph at hand. */
	long place, size;
	char hash[17];
	const char *fact;
	char value[64];
	long unnamed; /* ranks with that value that no line has named yet */
	bool has_counts;
};

/* Where `words` end in the line, or NULL. */
static const char *after(const char *line, const char *words)
{
	const char *found = strstr(line, words);

	return found ? found + strlen(words) : NULL;
}

static long number_after(const char *line, const char *words)
{
	const char *digits = after(line, words);

	return digits ? strtol(digits, NULL, 10) : -1;
}

/* `line` names the rank, or is "" for those without a name. */
static void add_row(struct report *report, const char *line, long count)
{
	const long rank = number_after(line, "Rank "), pid = number_after(line, " process ");
	const long device = number_after(line, " GPU ");
	const char *host = after(line, " on node ");
	struct row *row = &report->row;

	if (rank >= report->size || (*line && rank < 0))
		report->refusal = "it is damaged";
	ROW_PUT(row, report->file, report->place, report->size, known_if(*line, rank), count,
		known_if(pid > 0, pid), known_if(device >= 0, device));
	row__word(row, report->hash);
	row__text(row, host, host ? strlen(host) : 0, false);
	row__word(row, report->fact);
	if (report->has_counts)
		ROW_PUT(row, strtol(report->value, NULL, 10));
	else
		row__text(row, report->value, strlen(report->value), false);
	if (strcmp(report->value, "RUNNING") != 0)
		row__insert(row);
	else
		row->column = row->start;
}

static void add_unnamed(struct report *report)
{
	if (report->unnamed > 0)
		add_row(report, "", report->unnamed);
	report->unnamed = 0;
}

static void begin_fact(struct report *report, const char *fact, bool has_counts)
{
	add_unnamed(report);
	report->fact = fact;
	report->has_counts = has_counts;
}

/* Takes the value that a line gives, if it gives one. */
static void take_value(struct report *report, const char *line)
{
	const char *value = after(line, " up to operation ") ?: after(line, " status ") ?:
								   after(line, " reported ");

	value = strstr(line, " not launched any ") ? "0" : value;
	if (!value)
		return;
	add_unnamed(report);

	const char *end = strstr(value, " -- ") ?: value + strlen(value);

	snprintf(report->value, sizeof(report->value), "%.*s", (int)(end - value), value);
}

static void take_heading(struct report *report, const char *line)
{
	const long group = number_after(line, "#"), member = number_after(line, "-");
	const char *hash = after(line, " (");

	begin_fact(report, NULL, false);
	if (group < 0 || (size_t)group >= report->groups.count || member < 0 ||
	    member > INT32_MAX || !hash ||
	    strspn(hash, "0123456789abcdef") != sizeof(report->hash) - 1) {
		report->refusal = "it is damaged";
		return;
	}
	memcpy(report->hash, hash, sizeof(report->hash) - 1);
	report->place = group << 32 | member;
	report->size = report->groups.items[group].size;
	report->groups.items[group].mismatches -= !!strstr(line, "MISMATCH");
}

static void take_paragraph_line(struct report *report, const char *line)
{
	static const char *const ops[][2] = { { "different AllReduce ", "all-reduce" },
					      { "different AllGather ", "all-gather" },
					      { "different ReduceScatter ", "reduce-scatter" },
					      { "different Reduce ", "reduce" },
					      { "different Broadcast ", "broadcast" } };
	const struct span text = span__of(line);

	if (span__starts_with(text, "Communicator ranks ")) {
		begin_fact(report, strstr(line, "different status") ? "status" : NULL, false);
		for (size_t i = 0; i < LENGTH_OF(ops); i++) {
			if (strstr(line, ops[i][0]))
				begin_fact(report, ops[i][1], true);
		}
	} else if (span__starts_with(text, "Missing communicator data ")) {
		begin_fact(report, "missing", false);
		strcpy(report->value, "silent");
		report->unnamed = number_after(line, " from ");
	} else if (span__starts_with(text, "Initialization error") ||
		   span__starts_with(text, "Asynchronous error")) {
		begin_fact(report, "error", false);
	} else if (report->fact && span__starts_with(text, "Rank ")) {
		take_value(report, line);
		if (!strcmp(report->fact, "missing")) {
			strcpy(report->value, "silent");
			ARRAY_FOR_EACH (pid, report->dead_pids) {
				if (*pid == number_after(line, " process "))
					strcpy(report->value, "dead");
			}
		}
		add_row(report, line, 1);
		report->unnamed -= report->unnamed > 0;
	} else if (report->fact && strstr(line, " ranks ")) {
		take_value(report, line);
		report->unnamed = strtol(line, NULL, 10);
	}
}

/* Group, communicators, nodes, ranks a node, ranks of each, ranks of all, status and errors. */
static void take_table_row(struct report *report, const char *line)
{
	struct span rest = span__of(line), words[8];

	for (size_t i = 0; i < LENGTH_OF(words); i++)
		words[i] = span__take_word(&rest);
	if (!span__length(words[7]) || strspn(line, "0123456789") != span__length(words[0]))
		return;

	const long size = strtol(words[4].start, NULL, 10),
		   count = strtol(words[1].start, NULL, 10);

	if (size < 1 || count < 1 || count > INT32_MAX)
		report->refusal = "it is damaged";
	ARRAY_ADD(report->groups,
		  (struct group){ size, span__find(words[7], "MISMATCH") ? count : 0 });
	report->job_ranks = MAX(report->job_ranks, size);
}

static void take_line(struct report *report, const char *line)
{
	if (report->totals_follow) {
		report->job_ranks = strtol(strrchr(line, ' ') ?: line, NULL, 10);
	} else if (*line == '#' && strstr(line, " (")) {
		take_heading(report, line);
	} else if (!strcmp(line, "Warnings") || !strcmp(line, "DEAD") ||
		   !strcmp(line, "INCOMPLETE")) {
		begin_fact(report, NULL, false);
		report->size = 0;
		report->has_warnings |= *line == 'W';
		report->lists_the_dead = *line == 'D';
	} else if (report->size) {
		take_paragraph_line(report, line);
	} else if (report->lists_the_dead && report->dead_pids.count < RECORDER_MAX_RANKS) {
		if (span__starts_with(span__of(line), "Process "))
			ARRAY_ADD(report->dead_pids, number_after(line, "Process "));
	} else if (!report->has_warnings) {
		take_table_row(report, line);
	}
	report->totals_follow = span__starts_with(span__of(line), "(total)");
}

/* Each paragraph on counts has all the ranks that answered. */
static bool lacks_ranks(sqlite3 *db)
{
	return sql__integer(
		db, "WITH totals AS (SELECT place, fact, size, total(ranks) AS ranks FROM ras_ranks"
		    " WHERE file = (SELECT max(id) FROM recorder_files) AND fact <> 'error'"
		    " AND (fact <> 'status' OR value = 'NOCOMM') GROUP BY place, fact)"
		    " SELECT 1 FROM (SELECT *,"
		    " total(ranks) FILTER (WHERE fact IN ('missing', 'status'))"
		    " OVER (PARTITION BY place) AS absent FROM totals)"
		    " WHERE fact NOT IN ('missing', 'status') AND ranks + absent < size");
}

bool ras_text__take(struct input *input, int64_t file, struct span text)
{
	struct report report = { .file = file };
	sqlite3 *db = input->file->db;
	bool is_cut = false;

	row__open(&report.row, db, "ras_ranks",
		  "file, place, size, comm_rank, ranks, pid, device, "
		  "communicator, host, fact, value");
	while (span__length(text) && !report.refusal) {
		const struct span raw = span__trim(span__take_until(&text, '\n'));
		char line[MAX_LINE_BYTES];

		snprintf(line, sizeof(line), "%.*s", SPAN(raw));
		take_line(&report, line);
		if (report.job_ranks > RECORDER_MAX_RANKS)
			report.refusal = "it is beyond the limit of 4096 ranks";
	}
	add_unnamed(&report);
	ARRAY_FOR_EACH (group, report.groups)
		is_cut |= group->mismatches > 0;
	if (row__close(&report.row) || is_cut || !report.has_warnings || lacks_ranks(db))
		report.refusal = report.refusal ?: "it is cut short";
	free(report.groups.items);
	free(report.dead_pids.items);
	if (report.refusal)
		return recorder__refuse(input, RAS_FORM, report.refusal);
	return !sql__run_format(
		db, "UPDATE recorder_files SET ranks = %ld, active = %d WHERE id = %lld",
		MAX(report.job_ranks, 0), report.groups.count > 0, (long long)file);
}
