#ifndef ANALYZER_REPORT_HTML_H
#define ANALYZER_REPORT_HTML_H

#include <sqlite3.h>

/* Writes one self-contained page of under 5 MiB. Returns 0, or prints why not. */
int html__write(sqlite3 *db, const char *path);

#endif
