/* An input is a log. It goes all the way to a verdict, since rules can trip over it too. */
#include "analyzer/analysis.h"
#include "analyzer/common/sql.h"
#include "analyzer/log/log.h"

#include <stdint.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct analysis *analysis = analysis__new();
	sqlite3 *db = analysis ? analysis__db(analysis) : NULL;
	struct log_reader *reader = db ? log_reader__new(db) : NULL;

	if (!reader)
		abort();
	if (log_reader__read(reader, "fuzz", data, size, -1) != 0 && !log_reader__problem(reader))
		abort();
	if (log_reader__conclude(reader) != 0 ||
	    sql__integer(db, "SELECT count(*) FROM findings WHERE confidence = 'proven'") ||
	    sql__integer(
		    db, "SELECT count(*) FROM verdicts WHERE root_cause IS NULL AND needs IS NULL"))
		abort();
	log_reader__free(reader);
	analysis__free(analysis);
	return 0;
}
