/* The answer, as text and as JSON. Both are made from the database alone. */
#ifndef ANALYZER_VERDICT_VERDICT_H
#define ANALYZER_VERDICT_VERDICT_H

#include <sqlite3.h>
#include <stdio.h>

enum verdict_status {
	VERDICT_CLEAN = 0,
	VERDICT_FAULT = 1,
	VERDICT_INCONCLUSIVE = 3,
};

/* Of the worst verdict. The values are the exit statuses of `eptrace analyze`. */
enum verdict_status verdict__status(sqlite3 *db);

/* These return 0 or a negative errno. */
int verdict__print_text(sqlite3 *db, FILE *out);
int verdict__print_json(sqlite3 *db, FILE *out);

#endif
