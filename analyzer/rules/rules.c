#include "analyzer/rules/rules.h"

#include "analyzer/common/array.h"
#include "analyzer/common/embed.h"
#include "analyzer/common/sql.h"

/* In the order in which they run. Each is a file of this folder. */
#define SCRIPTS(X)            \
	X(prepare)            \
	X(rank_desync)        \
	X(config_mismatch)    \
	X(capacity_overflow)  \
	X(handle_aliasing)    \
	X(graph_replay)       \
	X(buffer_overlap)     \
	X(early_read)         \
	X(illegal_access)     \
	X(dead_rank)          \
	X(laggards)           \
	X(crossed_groups)     \
	X(launch_starvation)  \
	X(late_rank)          \
	X(stale_generation)   \
	X(overwritten_signal) \
	X(wiped_signal)       \
	X(lost_signal)        \
	X(mask_divergence)    \
	X(kinds)              \
	X(chain)              \
	X(standoff)           \
	X(symptoms)           \
	X(coverage)           \
	X(conclude)

#define EMBED(name) EMBED_FILE(name##_sql, "analyzer/rules/" #name ".sql");
SCRIPTS(EMBED)

int rules__apply(sqlite3 *db, int64_t verdict)
{
#define ENTRY(name) { #name ".sql", name##_sql },
	static const struct {
		const char *name;
		const char *text;
	} scripts[] = { SCRIPTS(ENTRY) };
	int error = 0;

	for (size_t i = 0; !error && i < LENGTH_OF(scripts); i++)
		error = sql__run_for(db, scripts[i].name, scripts[i].text, verdict);
	return error;
}
