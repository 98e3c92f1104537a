#ifndef ANALYZER_REPORT_PERFETTO_H
#define ANALYZER_REPORT_PERFETTO_H

#include <sqlite3.h>

/* Writes a trace in the Trace Event JSON format. Returns 0, or prints why not. */
int perfetto__write(sqlite3 *db, const char *path);

#endif
