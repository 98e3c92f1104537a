#include "analyzer/read/flight/flight.h"

#include "analyzer/read/flight/pickle.h"
#include "analyzer/read/recorder/recorder.h"
#include "base/embed.h"

#include <ctype.h>

EMBED_FILE(flight_sql, "analyzer/read/flight/flight.sql");

static const char form[] = "a dump of PyTorch's Flight Recorder";

static bool is_pickle(struct span head)
{
	return span__length(head) > 2 && head.start[0] == '\x80' && head.start[1] >= 2 &&
	       head.start[1] <= 5;
}

bool flight__recognize(struct input *input)
{
	static const char *const first_keys[] = { "\"comm_lib_version\"", "\"entries\"",
						  "\"nccl_comm_state\"", "\"pg_config\"",
						  "\"version\"" };
	struct span head = recorder__head(input);

	if (!span__starts_with(head, "{"))
		return is_pickle(head);
	head = span__trim((struct span){ head.start + 1, head.end });
	for (size_t i = 0; i < LENGTH_OF(first_keys); i++) {
		if (span__starts_with(head, first_keys[i]))
			return span__find(head, "\"collective_seq_id\"") ||
			       span__find(head, "\"pg_config\"") ||
			       span__find(head, "\"comm_lib_version\"");
	}
	return false;
}

/* The number after the last "rank" that has one, or -1. */
static long number_after_rank(const char *name)
{
	long rank = -1;

	for (const char *at = name; (at = strcasestr(at, "rank"));) {
		at += strlen("rank");
		at += *at == '_' || *at == '-';
		if (isdigit((unsigned char)*at))
			rank = strtol(at, NULL, 10);
	}
	return rank;
}

/* The number that ends a name, before suffixes such as .pkl.gz, or -1. */
static long last_number(const char *name)
{
	const char *end = name + strlen(name), *dot, *start;

	while ((dot = memrchr(name, '.', end - name)) && isalpha((unsigned char)dot[1]))
		end = dot;
	for (start = end; start > name && isdigit((unsigned char)start[-1]);)
		start--;
	return start < end ? strtol(start, NULL, 10) : -1;
}

/* PyTorch puts the rank after a prefix that the user chooses, and nowhere into the dump. */
static long rank_of(const char *path)
{
	const char *name = strrchr(path, '/') ?: path;
	long rank = number_after_rank(name);

	rank = rank < 0 ? last_number(name) : rank;
	return rank < 0 ? number_after_rank(path) : rank;
}

void flight__read(struct input *input)
{
	const struct span head = recorder__head(input);
	const bool pickled = is_pickle(head);
	const long rank = rank_of(input->name);
	struct text_file file;

	if (pickled && !span__find(head, "pg_config") && !span__find(head, "collective_seq_id")) {
		input__warn(input, "a pickle, but not %s", form);
		return;
	}
	if (rank < 0 || rank >= RECORDER_MAX_RANKS) {
		input__warn(input, "%s, but its name does not end in a rank below %u", form,
			    RECORDER_MAX_RANKS);
		return;
	}
	if (!recorder__load(input, form, &file))
		return;

	sqlite3_str *json = sqlite3_str_new(NULL);
	const char *refusal = pickled ? pickle__to_json(file.text, "frames", json) : NULL;

	if (!pickled)
		sqlite3_str_appendf(json, "{\"value\":%s}", file.text.start);
	free(file.bytes);
	sql__run_format(input->file->db, "UPDATE recorder_files SET rank = %ld WHERE id = %lld",
			rank, (long long)recorder__add_file(input, "flight-recorder"));
	if (refusal)
		recorder__refuse(input, form, refusal);
	else
		recorder__take_json(input, form, span__of(sqlite3_str_value(json) ?: ""),
				    flight_sql);
	sqlite3_free(sqlite3_str_finish(json));
}
