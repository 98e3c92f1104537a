#include "analyzer/report/explain.h"
#include "cli/arguments.h"
#include "cli/command.h"

static const char help[] =
	"Usage: eptrace explain [KIND]\n"
	"Say what a kind of finding means, what it is confused with and what to do.\n"
	"Without KIND, list the kinds.\n";

static int run(int argc, char **argv)
{
	if (argc > 2)
		return arguments__usage_error("give one kind, such as handle-aliasing");
	if (argc == 1)
		explain__list(stdout);
	else if (!explain__print(stdout, argv[1]))
		return arguments__usage_error("unknown kind '%s'; 'eptrace explain' lists them",
					      argv[1]);
	return 0;
}

const struct command explain_command = {
	.name = "explain",
	.summary = "say what a kind of finding means",
	.help = help,
	.run = run,
};
