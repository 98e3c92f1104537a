/* A report file that appears whole or not at all. Failures are printed here. */
#ifndef ANALYZER_REPORT_OUTPUT_FILE_H
#define ANALYZER_REPORT_OUTPUT_FILE_H

#include <sqlite3.h>
#include <stdio.h>

/* Has `write` fill `path`, which may also be a pipe or a device. Returns 0 or a negative errno. */
int output_file__write(const char *path, sqlite3 *db, int (*write)(sqlite3 *db, FILE *out));

#endif
