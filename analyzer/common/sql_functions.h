/*
 * The SQL functions that rules and reports use. A set of ranks is a sorted JSON array.
 *
 *   rank_set(x)            aggregate: the set of all x, each a rank, a set or NULL
 *   rank_text(set)         'rank 3', 'ranks 0-2', 'ranks 0, 1 and 3'; a long list is cut short
 *   plural(set, a, b)      a for one rank (or the number 1), else b
 *   duration(ns)           '350 us', '1.2 s'
 *   printable(text)        see text__printable()
 *   version_number(text)   '2.30.4' and NCCL's '23004' both give 2030004; NULL without a digit
 */
#ifndef ANALYZER_COMMON_SQL_FUNCTIONS_H
#define ANALYZER_COMMON_SQL_FUNCTIONS_H

#include <sqlite3.h>

/* Returns an SQLite result code. */
int sql_functions__register(sqlite3 *db);

#endif
