/* Sets the runs before and after a change side by side. */
#ifndef ANALYZER_REPORT_COMPARE_H
#define ANALYZER_REPORT_COMPARE_H

#include <sqlite3.h>
#include <stdbool.h>
#include <stdio.h>

struct compare_opts {
	double max_rate; /* the failure rate that the runs after the change must rule out */
	bool json;
};

/* Returns 0 clean, 1 fault or 3 inconclusive; or prints why not and returns a negative errno. */
int compare__print(sqlite3 *before, sqlite3 *after, const struct compare_opts *opts, FILE *out);

#endif
