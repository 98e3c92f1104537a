/* Events as a table, for a terminal. */
#ifndef ANALYZER_REPORT_SHOW_H
#define ANALYZER_REPORT_SHOW_H

#include <sqlite3.h>
#include <stdint.h>
#include <stdio.h>

#define SHOW_ANY (-1)

/* With no rank, call or finding: the window around the root cause, or else around the last call. */
struct show_opts {
	int64_t verdict;
	int64_t rank;
	int64_t call;
	const char *finding; /* a kind, or NULL */
	int64_t around;	     /* calls to either side */
	int64_t limit;	     /* events */
};

/* Returns 0, or prints why not and returns a negative errno. */
int show__print(sqlite3 *db, const struct show_opts *opts, FILE *out);

#endif
