/* Advice on config and versions. The advice itself, with its sources, is data: see advice.sql. */
#ifndef ANALYZER_ADVICE_H
#define ANALYZER_ADVICE_H

#include <sqlite3.h>
#include <stdint.h>

/* Adds what applies to a verdict to the advice table. Returns 0 or a negative errno. */
int advice__give(sqlite3 *db, int64_t verdict);

/*
 * For a job that has not run yet. `facts` is "key=value\n" text with the keys of eptrace/format.h.
 * Calls `show` for each piece of advice, and returns their number or a negative errno.
 */
int advice__for_facts(const char *facts, void (*show)(const char *text, const char *source));

#endif
