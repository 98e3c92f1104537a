/* Prints the rows of a query. These return the number of rows, or print why not and return -EIO. */
#ifndef ANALYZER_REPORT_TABLE_H
#define ANALYZER_REPORT_TABLE_H

#include <sqlite3.h>
#include <stdint.h>
#include <stdio.h>

/* In aligned columns below their names, safe for a terminal. Each line starts with `indent`. */
int64_t table__print(FILE *out, sqlite3_stmt *rows, const char *indent);

/* As a JSON array of objects. */
int64_t table__print_json(FILE *out, sqlite3_stmt *rows);

#endif
