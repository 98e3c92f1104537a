/*
 * Turns a Python pickle of plain data into JSON. It knows the opcodes that make numbers, strings,
 * lists, tuples and dicts, and refuses all others: nothing is ever imported or called.
 */
#ifndef ANALYZER_READ_FLIGHT_PICKLE_H
#define ANALYZER_READ_FLIGHT_PICKLE_H

#include "base/span.h"

#include <sqlite3.h>

enum { PICKLE_MAX_DEPTH = 16, PICKLE_MAX_VALUES = 16 << 20, PICKLE_MAX_JSON_BYTES = 64 << 20 };

/*
 * Appends {"value": ..., "shared": [...]} to `out`. A pickle holds a repeated object once, and JSON
 * cannot. So each list under a key named `shared_key` is replaced by its index in "shared".
 * Returns NULL, or why the pickle is refused.
 */
const char *pickle__to_json(struct span pickle, const char *shared_key, sqlite3_str *out);

#endif
