/* From the stored evidence to findings, their chain and a verdict. The rules themselves are SQL. */
#ifndef ANALYZER_RULES_RULES_H
#define ANALYZER_RULES_RULES_H

#include <sqlite3.h>
#include <stdint.h>

/* Returns 0 or a negative errno. */
int rules__apply(sqlite3 *db, int64_t verdict);

#endif
