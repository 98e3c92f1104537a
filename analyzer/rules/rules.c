#include "analyzer/rules/rules.h"

#include "analyzer/common/memory.h"
#include "analyzer/common/sql.h"
#include "base/progress.h"

#define FOLDER "analyzer/rules/"
#define AFTER "-- After:"

/* The path and the text of each of RULE_FILES, which build.mk finds, and then an empty path. */
__asm__(".pushsection .rodata\nrule_files:\n.irp path," RULE_FILES "\n.asciz \"\\path\"\n"
	".incbin \"\\path\"\n.byte 0\n.endr\n.byte 0\n.popsection");
extern const char rule_files[] __attribute__((visibility("hidden")));

struct script {
	const char *path;
	const char *name; /* within its folder */
	const char *text;
	bool begun;
};

/* The scripts of one folder, as they run for one verdict. */
struct stage {
	sqlite3 *db;
	int64_t verdict;
	ARRAY_OF(struct script) scripts;
};

static bool runs_after(const struct script *script, const struct script *other)
{
	const size_t length = strcspn(other->name, ".");

	for (const char *at = script->text; (at = strstr(at, AFTER));) {
		for (at += strlen(AFTER); *at == ' '; at += strcspn(at, " \n")) {
			at++;
			if (strcspn(at, " \n") == length && !strncmp(at, other->name, length))
				return true;
		}
	}
	return false;
}

static int run_script(struct stage *stage, struct script *script)
{
	int error = 0;

	if (script->begun)
		return 0;
	script->begun = true;
	ARRAY_FOR_EACH (other, stage->scripts) {
		if (!error && !other->begun && runs_after(script, other))
			error = run_script(stage, other);
	}
	return error ? error : sql__run_for(stage->db, script->path, script->text, stage->verdict);
}

static int run_stage(sqlite3 *db, const char *folder, int64_t verdict)
{
	struct stage stage = { .db = db, .verdict = verdict };
	int error = 0;

	for (const char *path = rule_files, *text; *path; path = text + strlen(text) + 1) {
		text = path + strlen(path) + 1;
		if (strncmp(path, folder, strlen(folder)) == 0)
			ARRAY_ADD(stage.scripts,
				  (struct script){ path, path + strlen(folder), text, false });
	}
	ARRAY_FOR_EACH (script, stage.scripts)
		error = error ?: run_script(&stage, script);
	free(stage.scripts.items);
	return error;
}

static int64_t last_temporary(sqlite3 *db)
{
	return sql__integer(db, "SELECT max(rowid) FROM sqlite_temp_master");
}

static int drop_temporaries(sqlite3 *db, int64_t last_to_keep)
{
	sqlite3_stmt *query = sql__prepare(
		db, "SELECT group_concat(printf('DROP %s temp.%s', type, name), ';') "
		    "FROM sqlite_temp_master WHERE type IN ('table', 'view') AND rowid > ?");

	sqlite3_bind_int64(query, 1, last_to_keep);

	char *script = sqlite3_step(query) == SQLITE_ROW ? strdup(sql__text(query, 0)) : NULL;

	sqlite3_finalize(query);

	int error = script ? sql__run(db, "rules", script) : -EIO;

	free(script);
	return error;
}

static int judge(sqlite3 *db, int64_t verdict)
{
	const int64_t last_to_keep = last_temporary(db);

	if (run_stage(db, FOLDER "evidence/", verdict) ||
	    run_stage(db, FOLDER "findings/", verdict) || run_stage(db, FOLDER "verdict/", verdict))
		return -EIO;
	return drop_temporaries(db, last_to_keep);
}

int rules__apply(sqlite3 *db)
{
	const int64_t last_to_keep = last_temporary(db);
	int error = sentence__register(db) || chains__register(db) ? -EIO : 0;

	error = error ? error : run_stage(db, FOLDER "kinds/", 0);
	error = error ? error : run_stage(db, FOLDER "gather/", 0);
	if (!error && sql__integer(db, "SELECT count(*) FROM log_files"))
		error = run_stage(db, FOLDER "gather_logs/", 0);
	if (!error && sql__integer(db, "SELECT count(*) FROM recorder_files"))
		error = run_stage(db, FOLDER "gather_recorders/", 0);

	const int64_t count = sql__integer(db, "SELECT max(id) FROM verdicts");

	for (int64_t verdict = 1; !error && verdict <= count; verdict++) {
		progress__show("Judging", (uint64_t)verdict - 1, (uint64_t)count);
		error = judge(db, verdict);
	}
	error = error ? error : run_stage(db, FOLDER "job/", 0);
	return error ? error : drop_temporaries(db, last_to_keep);
}
