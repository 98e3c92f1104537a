/* An input is a pickle. It is either refused, or becomes valid JSON. */
#include "analyzer/read/flight/pickle.h"
#include "tests/fuzz/recorder_input.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static sqlite3_stmt *is_valid;
	static sqlite3 *db;
	const char *start = (const char *)data;
	sqlite3_str *json = sqlite3_str_new(NULL);

	if (!db && sqlite3_open(":memory:", &db) == SQLITE_OK)
		is_valid = sql__prepare(db, "SELECT json_valid(?)");
	if (!pickle__to_json((struct span){ start, start + size }, "frames", json)) {
		sqlite3_bind_text(is_valid, 1, sqlite3_str_value(json), -1, SQLITE_TRANSIENT);
		require(sqlite3_step(is_valid) == SQLITE_ROW && sqlite3_column_int(is_valid, 0));
		sqlite3_reset(is_valid);
	}
	sqlite3_free(sqlite3_str_finish(json));
	return 0;
}
