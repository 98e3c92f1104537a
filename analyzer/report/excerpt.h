/*
 * Copies the part of a verdict that lies nearest to its fault into a JSON report of bounded size.
 * Each query yields one JSON text a row, and may use :verdict and :call.
 */
#ifndef ANALYZER_REPORT_EXCERPT_H
#define ANALYZER_REPORT_EXCERPT_H

#include <sqlite3.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct excerpt {
	sqlite3 *db;
	FILE *out;
	int64_t verdict;
	int64_t bytes_left;
	bool cut;  /* a row did not fit */
	int error; /* the first one, as a negative errno */
};

/* Makes the temporary views that the queries share: see sql/excerpt.sql. */
int excerpt__prepare(sqlite3 *db);

/* Writes each row that fits, followed by a comma. The text is safe inside an HTML script. */
void excerpt__rows(struct excerpt *excerpt, const char *query);

/* The same for one call after another, nearest to the fault first, until one does not fit. */
void excerpt__rows_by_call(struct excerpt *excerpt, const char *query);

#endif
