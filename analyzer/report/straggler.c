#include "analyzer/report/straggler.h"

#include "analyzer/common/sql.h"
#include "analyzer/report/table.h"

#include <errno.h>

#define BY_PEER                                                              \
	"WITH peers AS (SELECT peer, sum(total_ns) / sum(calls) AS mean_ns," \
	" sum(total_ns) / count(*) AS total_ns, max(max_ns) AS max_ns,"      \
	" 100 * sum(times_last) / sum(calls) AS last_percent"                \
	" FROM wait_times WHERE verdict = ?1 AND rank <> peer AND calls > 0 GROUP BY peer) "

/* One that stands out from the median peer and from the next; below a millisecond it is noise. */
static const char find_sql[] = BY_PEER
	", ranked AS (SELECT *, row_number() OVER (ORDER BY mean_ns DESC) AS place FROM peers)"
	" SELECT worst.peer FROM ranked worst, ranked next, ranked median"
	" WHERE worst.place = 1 AND next.place = 2"
	" AND median.place = (SELECT count(*) / 2 + 1 FROM peers)"
	" AND worst.mean_ns >= max(2 * median.mean_ns, 1.5 * next.mean_ns)"
	" AND worst.total_ns >= median.total_ns + 1e6";

static const char table_sql[] =
	BY_PEER "SELECT peer, host, duration(mean_ns) AS 'mean wait', duration(max_ns) AS longest,"
		" last_percent || '%' AS 'came last' FROM peers"
		" LEFT JOIN ranks ON verdict = ?1 AND rank = peer ORDER BY mean_ns DESC LIMIT ?2";

int straggler__find(sqlite3 *db, int64_t verdict)
{
	sqlite3_stmt *worst = sql__prepare(db, find_sql);
	int peer = -1;

	if (!worst)
		return peer;
	sqlite3_bind_int64(worst, 1, verdict);
	if (sqlite3_step(worst) == SQLITE_ROW)
		peer = sqlite3_column_int(worst, 0);
	sqlite3_finalize(worst);
	return peer;
}

int straggler__print(sqlite3 *db, int64_t verdict, int peers, FILE *out)
{
	int straggler = straggler__find(db, verdict);
	sqlite3_stmt *rows = sql__prepare(db, table_sql);

	if (!rows)
		return -EIO;
	if (straggler < 0)
		fputs("Wait time by peer: no straggler stands out\n", out);
	else
		fprintf(out, "Wait time by peer: rank %d is the straggler\n", straggler);
	sqlite3_bind_int64(rows, 1, verdict);
	sqlite3_bind_int(rows, 2, peers);

	int64_t printed = table__print(out, rows, "  ");

	sqlite3_finalize(rows);
	return printed < 0 ? (int)printed : 0;
}
