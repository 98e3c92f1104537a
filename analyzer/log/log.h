/* Job logs in, a verdict out. The evidence lands in the log_* tables of analyzer/log/schema.sql. */
#ifndef ANALYZER_LOG_LOG_H
#define ANALYZER_LOG_LOG_H

#include <sqlite3.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Ascending, without repeats. */
struct log_ranks {
	uint32_t *ranks;
	size_t count;
};

struct log_finding {
	const char *kind; /* as for dumps, or "hardware-fault" */
	bool likely;	  /* or else possible: a log never proves a cause */
	struct log_ranks ranks;
	char *summary;
	const char *advice;
	char *evidence; /* "FILE:LINE: TEXT" of the line that shows it best */
};

/* Texts quote the logs, so they may hold any byte but NUL. */
struct log_verdict {
	const char *library; /* NULL if no line tells */
	uint32_t rank_count; /* of the EP group; 0 if no line tells */
	uint64_t line_count; /* lines of interest */
	int cuda_error;	     /* the first one, or 0 */
	struct log_ranks waiters;
	struct log_ranks suspects;
	struct log_finding *findings; /* the first is the root cause; with none, it cannot tell */
	size_t finding_count;
	char *cannot_tell; /* without findings: why, and the command that would capture the rest */
	char **warnings;
	size_t warning_count;
};

struct log_reader;

/* Creates the tables in `db`, which has to outlive the reader. NULL with errno set. */
struct log_reader *log_reader__new(sqlite3 *db);
void log_reader__free(struct log_reader *reader);

/*
 * Streams one log, plain or compressed, in any encoding: first `head`, which the caller has read
 * already, then what is left of `fd`. An `fd` of -1 stands for nothing more. Returns 0 or a
 * negative errno, and then log_reader__problem() names the cause, such as "a PDF document, not a
 * log".
 */
int log_reader__read(struct log_reader *reader, const char *name, const void *head,
		     size_t head_bytes, int fd);
const char *log_reader__problem(const struct log_reader *reader);

/* Call it once, after the last log. The reader owns the result. NULL with errno set. */
const struct log_verdict *log_reader__conclude(struct log_reader *reader);

#endif
