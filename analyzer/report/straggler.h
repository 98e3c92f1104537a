/* For a run that is slow and not stuck: how long the ranks waited for each peer. */
#ifndef ANALYZER_REPORT_STRAGGLER_H
#define ANALYZER_REPORT_STRAGGLER_H

#include <sqlite3.h>
#include <stdint.h>
#include <stdio.h>

/* The peer that was waited for much longer than the others, or -1. */
int straggler__find(sqlite3 *db, int64_t verdict);

/* Prints the `peers` that were waited for longest, and names a straggler. 0 or a negative errno. */
int straggler__print(sqlite3 *db, int64_t verdict, int peers, FILE *out);

#endif
