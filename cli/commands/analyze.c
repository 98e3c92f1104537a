#include "analyzer/analysis.h"
#include "analyzer/report/report.h"
#include "base/file.h"
#include "cli/arguments.h"
#include "cli/command.h"

#include <string.h>

enum { OUTPUT_JSON, OUTPUT_DB, OUTPUT_HTML, OUTPUT_PERFETTO, OUTPUT_COUNT };
enum { OPTION_JSON = OUTPUT_COUNT, OPTION_LIST, OPTION_RUN, OPTION_LATEST, OPTION_INCIDENT };

static const struct option options[] = {
	{ "json-file", required_argument, NULL, OUTPUT_JSON },
	{ "db", required_argument, NULL, OUTPUT_DB },
	{ "html", required_argument, NULL, OUTPUT_HTML },
	{ "perfetto", required_argument, NULL, OUTPUT_PERFETTO },
	{ "json", no_argument, NULL, OPTION_JSON },
	{ "list", no_argument, NULL, OPTION_LIST },
	{ "run", required_argument, NULL, OPTION_RUN },
	{ "latest", no_argument, NULL, OPTION_LATEST },
	{ "incident", required_argument, NULL, OPTION_INCIDENT },
	{ 0 },
};

static int check_outputs(const char *const *outputs, char *const *inputs, int input_count)
{
	for (int i = 0; i < OUTPUT_COUNT; i++) {
		if (!outputs[i])
			continue;
		if (!*outputs[i])
			return arguments__usage_error("--%s needs a file name", options[i].name);
		if (analysis__is_evidence(outputs[i], inputs, input_count))
			return arguments__usage_error("--%s would overwrite the evidence in %s",
						      options[i].name, outputs[i]);
		for (int other = 0; other < i; other++) {
			if (outputs[other] && strcmp(outputs[other], outputs[i]) == 0)
				return arguments__usage_error("--%s and --%s name the same file",
							      options[other].name, options[i].name);
		}
	}
	return 0;
}

static int write_json(void *db, FILE *out)
{
	return verdict__print_json(db, out);
}

/* The verdict comes first, and one file that cannot be written does not cost the others. */
static int report(struct analysis *analysis, bool json, const char *const *outputs)
{
	sqlite3 *db = analysis__verdicts(analysis);
	bool failed = json ? verdict__print_json(db, stdout) : verdict__print_text(db, stdout);

	fflush(stdout);
	failed |= outputs[OUTPUT_JSON] && file__write_whole(outputs[OUTPUT_JSON], write_json, db);
	failed |= outputs[OUTPUT_DB] && analysis__save(analysis, outputs[OUTPUT_DB]);
	failed |= outputs[OUTPUT_HTML] && html__write(analysis__db(analysis), outputs[OUTPUT_HTML]);
	failed |= outputs[OUTPUT_PERFETTO] &&
		  perfetto__write(analysis__db(analysis), outputs[OUTPUT_PERFETTO]);
	return failed ? EXIT_USAGE : (int)verdict__status(db);
}

static int check_selection(const struct selection *selection, const char *const *outputs)
{
	const char *run = selection->run;

	if (run && (!*run || strlen(run) > 16 || run[strspn(run, "0123456789abcdefABCDEF")]))
		return arguments__usage_error(
			"--run takes the hex digits that --list shows, not '%s'", run);
	if (run && selection->latest)
		return arguments__usage_error("choose either --run or --latest");
	if (selection->incident && !selection__is_one_run(selection))
		return arguments__usage_error("--incident needs --run or --latest");
	for (int i = 0; selection->list && i < OUTPUT_COUNT; i++) {
		if (outputs[i])
			return arguments__usage_error(
				"--list judges nothing, so it cannot write --%s", options[i].name);
	}
	return 0;
}

static int run(int argc, char **argv)
{
	const char *outputs[OUTPUT_COUNT] = { 0 };
	struct selection selection = { 0 };
	uint64_t incident = 0;
	bool json = false;

	for (int option; (option = arguments__next(argc, argv, options, false)) != -1;) {
		if (option == OPTION_JSON)
			json = true;
		else if (option == OPTION_LIST)
			selection.list = true;
		else if (option == OPTION_RUN)
			selection.run = optarg;
		else if (option == OPTION_LATEST)
			selection.latest = true;
		else if (option == OPTION_INCIDENT &&
			 arguments__integer("--incident", optarg, 1, UINT32_MAX, &incident))
			selection.incident = incident;
		else if (option < OUTPUT_COUNT)
			outputs[option] = optarg;
		else
			return EXIT_USAGE;
	}
	if (optind == argc)
		return arguments__usage_error("name a dump folder, a dump, a bundle or a log");
	if (check_selection(&selection, outputs) ||
	    check_outputs(outputs, argv + optind, argc - optind))
		return EXIT_USAGE;

	struct analysis *analysis =
		analysis__open_selected(argv + optind, argc - optind, &selection);
	int status = EXIT_USAGE;

	if (analysis && selection.list)
		status = verdict__print_list(analysis__verdicts(analysis), json, stdout)
				 ? EXIT_USAGE
				 : 0;
	else if (analysis)
		status = report(analysis, json, outputs);
	analysis__free(analysis);
	return status;
}

const struct command analyze_command = {
	.name = "analyze",
	.summary = "name the cause of a fault, from dumps and logs",
	.help = "Usage: eptrace analyze PATH... [OPTION]...\n"
		"Name the root cause of a fault, and what it led to. Each PATH is a folder, a dump, a\n"
		"bundle, a job log, a dump of PyTorch's Flight Recorder, a report of NCCL's RAS, a CUDA\n"
		"core dump, an archive of these, or - for standard input; a database saved with --db\n"
		"can stand alone.\n"
		"The exit status is 0 if clean, 1 if a fault was found, 2 on bad usage or if nothing\n"
		"could be read, and 3 if the evidence is inconclusive.\n"
		"\n"
		"Options:\n"
		"  --list            list the incidents, oldest first, without judging them\n"
		"  --run ID          judge only the run whose id starts with these digits\n"
		"  --latest          judge only the run that has the newest dump\n"
		"  --incident N      and of that run, only this incident\n"
		"  --json            print the verdicts as JSON\n"
		"  --json-file FILE  write them as JSON\n"
		"  --db FILE         save the SQLite database, with every event\n"
		"  --html FILE       write a report that needs only a browser\n"
		"  --perfetto FILE   write a trace for Perfetto\n",
	.run = run,
};
