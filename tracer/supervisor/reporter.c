#include "tracer/supervisor/reporter.h"

#include "base/file.h"
#include "tracer/supervisor/child.h"
#include "tracer/supervisor/clock.h"
#include "tracer/supervisor/folder.h"
#include "tracer/supervisor/hazards.h"
#include "tracer/supervisor/reports.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#define ANALYZER "eptrace-analyzer"

/* The dumps are taken to be complete once no dumper has been at work for this long. */
#define QUIET (1500 * MILLISECOND)
#define LONGEST_WAIT (30 * SECOND)

enum { ANALYZER_LIMIT_S = 120, COMMAND_LIMIT_S = 60, MAX_TEXT_BYTES = 64 << 10 };
/* The flaws that can be told from snapshots of a job that goes on, each taken at its own time. */
static char hazards_query[] =
	"SELECT DISTINCT kind FROM findings WHERE caused_by IS NULL AND (confidence <> 'possible'"
	" AND kind IN ('handle-aliasing', 'graph-replay', 'buffer-overlap', 'early-read',"
	" 'config-mismatch', 'capacity-overflow', 'overlapping-calls', 'dirty-banks')"
	" OR confidence = 'proven' AND kind IN ('stale-generation', 'overwritten-signal'))"
	" OR form = 'marks' OR form = 'graphs' AND NOT json_extract(arguments, '$.stopped')"
	" UNION ALL SELECT DISTINCT 'wrong-output' FROM ranks WHERE wrong_call";

enum { SUBJECT_BYTES = 48, NICENESS = 5 /* of a check, since the job is running */ };
enum form { TEXT, JSON, PAGE, FORMS };

struct verdict {
	char paths[FORMS][PATH_MAX];
	char text[MAX_TEXT_BYTES]; /* or the analyzer's complaint */
};

static void await_dumps(const struct session_settings *settings)
{
	const uint64_t deadline = clock__now() + LONGEST_WAIT;
	uint64_t quiet_at = clock__now() + QUIET;
	uint64_t heartbeat = 0;

	while (clock__ms_until(quiet_at) && clock__ms_until(deadline)) {
		clock__sleep(50 * MILLISECOND);
		if (marker__was_touched(reports__dumping(settings), &heartbeat))
			quiet_at = clock__now() + QUIET;
	}
}

/* The analyzer knows these names, and takes no such file for evidence. */
static void name_files(struct verdict *verdict, const struct session_settings *settings,
		       const char *subject)
{
	static const char *const suffixes[] = { [TEXT] = "txt", [JSON] = "json", [PAGE] = "html" };
	char name[NAME_MAX];

	for (enum form form = 0; form < FORMS; form++) {
		snprintf(name, sizeof(name), "verdict-run%08" PRIx64 "-%s.%s",
			 settings->run_id >> 32, subject, suffixes[form]);
		folder__join(verdict->paths[form], settings->out, name);
	}
}

static void name_incident(struct verdict *verdict, const struct session_settings *settings,
			  uint32_t incident)
{
	char subject[SUBJECT_BYTES];

	snprintf(subject, sizeof(subject), "incident%" PRIu32, incident);
	name_files(verdict, settings, subject);
}

/* As with dumps, the first half of the allowed incidents stays, and the latest. */
static void remove_middle_verdicts(const struct session_settings *settings, uint32_t latest)
{
	const uint32_t first = settings->max_incidents / 2;
	struct verdict old;

	for (uint32_t number = first + 1; number + settings->max_incidents - first <= latest;
	     number++) {
		name_incident(&old, settings, number);
		for (enum form form = 0; form < FORMS; form++)
			unlink(old.paths[form]);
	}
}

/* Returns the analyzer's wait status, or a negative errno. */
static int analyze(struct verdict *verdict, char *const *words)
{
	int output = memfd_create("verdict", MFD_CLOEXEC);
	pid_t analyzer = output < 0 ? -errno : child__start(words, output, output);
	int status = analyzer < 0
			     ? analyzer
			     : child__finish(analyzer, clock__now() + ANALYZER_LIMIT_S * SECOND);
	ssize_t bytes = pread(output, verdict->text, sizeof(verdict->text) - 1, 0);

	if (bytes > 0)
		verdict->text[bytes] = '\0';
	else
		snprintf(verdict->text, sizeof(verdict->text), "eptrace: the analyzer failed: %s\n",
			 status < 0 ? strerror(-status) : strsignal(WTERMSIG(status)));
	if (output >= 0)
		close(output);
	return status;
}

static int write_text(void *text, FILE *out)
{
	return fputs(text, out) < 0 ? -errno : 0;
}

/* Returns whether there is a verdict. */
static bool save(struct verdict *verdict, const struct session_folder *session)
{
	if (access(verdict->paths[JSON], F_OK) != 0)
		return false;
	file__write_whole(verdict->paths[TEXT], write_text, verdict->text);
	for (enum form form = 0; form < FORMS; form++) {
		int fd = open(verdict->paths[form], O_RDONLY | O_NOFOLLOW | O_CLOEXEC);

		if (fd >= 0) {
			read_group__admit(session->response.readers, fd);
			close(fd);
		}
	}
	return true;
}

/* In one write, so that the job's own output does not come between its lines. */
static void print(struct verdict *verdict, const char *title, bool saved)
{
	char when[32];
	struct tm parts;
	char *text;

	strftime(when, sizeof(when), "%F %T UTC", gmtime_r(&(time_t){ time(NULL) }, &parts));
	if (asprintf(&text, "eptrace: %s, %s\n%s", title, when, verdict->text) < 0)
		return;
	file__write_all(STDERR_FILENO, text, strlen(text));
	free(text);
	if (saved)
		say("saved as %s, and as .json and .html", verdict->paths[TEXT]);
}

static void run_command(const char *command, const char *json)
{
	char variable[PATH_MAX + 32];

	snprintf(variable, sizeof(variable), "EPTRACE_VERDICT=%s", json);

	pid_t shell = child__start_shell(command, (char *[]){ variable, NULL }, STDERR_FILENO);
	int status =
		shell < 0 ? shell : child__finish(shell, clock__now() + COMMAND_LIMIT_S * SECOND);

	if (status == -ETIMEDOUT)
		say("--on-incident was stopped after %d s", COMMAND_LIMIT_S);
	else if (status < 0)
		say("cannot run --on-incident: %s", strerror(-status));
	else if (WIFSIGNALED(status))
		say("--on-incident was killed by signal %d", WTERMSIG(status));
	else if (status)
		say("--on-incident exited with status %d", WEXITSTATUS(status));
}

/* `evidence` is a folder, and up to four arguments that choose from it. Returns as save() does. */
static bool give(struct verdict *verdict, const struct session_folder *session, const char *title,
		 char *const evidence[5])
{
	mode_t mask = umask(S_IRWXG | S_IRWXO);

	/* One that is there already is of an earlier job with this run's name. */
	unlink(verdict->paths[JSON]);
	analyze(verdict, (char *[]){ ANALYZER, "analyze", "--json-file", verdict->paths[JSON],
				     "--html", verdict->paths[PAGE], evidence[0], evidence[1],
				     evidence[2], evidence[3], evidence[4], NULL });

	bool saved = save(verdict, session);

	umask(mask);
	print(verdict, title, saved);
	return saved;
}

void reporter__incident(const struct session_folder *session, uint32_t incident)
{
	const struct session_settings *settings = &session->settings;
	struct verdict verdict;
	char run[32];
	char number[16];
	char title[32];

	marker__keep_touching(reports__claim(settings, incident));
	await_dumps(settings);
	name_incident(&verdict, settings, incident);
	snprintf(run, sizeof(run), "%016" PRIx64, settings->run_id);
	snprintf(number, sizeof(number), "%" PRIu32, incident);
	snprintf(title, sizeof(title), "incident %" PRIu32, incident);

	bool saved = give(&verdict, session, title,
			  (char *[]){ (char *)settings->out, "--run", run, "--incident", number });

	remove_middle_verdicts(settings, incident);
	if (*session->response.on_incident)
		run_command(session->response.on_incident, saved ? verdict.paths[JSON] : "");
	marker__create(reports__done(settings, incident), 0);
}

/* `rows` is the query's JSON. Names the first kind in it that the run has not had, if any. */
static bool claim_new_kind(const struct session_settings *settings, const char *rows,
			   char subject[SUBJECT_BYTES])
{
	char marked[SUBJECT_BYTES];
	char kind[32];

	*subject = '\0';
	for (const char *row = rows; (row = strstr(row, "\"kind\"")); row++) {
		if (sscanf(row, "\"kind\" : \"%31[a-z-]", kind) != 1)
			continue;
		snprintf(marked, sizeof(marked), "hazard-%s", kind);
		if (marker__create((struct marker){ settings->out, settings->run_id, marked, 0 },
				   0) == 0 &&
		    !*subject)
			memcpy(subject, marked, sizeof(marked));
	}
	return *subject;
}

void reporter__hazards(const struct session_folder *session, const char *folder)
{
	const struct session_settings *settings = &session->settings;
	struct verdict verdict;
	char subject[SUBJECT_BYTES];

	setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + NICENESS);
	await_dumps(settings);

	bool found = analyze(&verdict, (char *[]){ ANALYZER, "sql", "--json", (char *)folder,
						   hazards_query, NULL }) == 0 &&
		     claim_new_kind(settings, verdict.text, subject);

	if (found) {
		marker__create(hazards__found(settings), 0);
		name_files(&verdict, settings, subject);
		give(&verdict, session, "a hazard in the running job",
		     (char *[5]){ (char *)folder });
	}
	folder__remove(folder, found ? settings->out : NULL);
}
