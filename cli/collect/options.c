#include "cli/collect/options.h"

#include "cli/arguments.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#define DEFAULT_PATH "eptrace-dumps"
#define DEFAULT_OUT "eptrace-bundle.tar.zst"

const char collect_help[] =
	"Usage: eptrace collect [OPTION]... [PATH]...\n"
	"Pack dumps into one zstd bundle, which 'eptrace analyze' reads directly.\n"
	"Each PATH is a folder or a dump (default: " DEFAULT_PATH "). Under mpirun or srun,\n"
	"every process reads PATH on its own node, and the first writes the bundle.\n"
	"Ranks without a dump are named on standard error.\n"
	"\nOptions:\n"
	"  --out FILE         the bundle, or - for standard output (default: " DEFAULT_OUT ")\n"
	"  --redact           replace host names, addresses and paths, for a public report\n"
	"  --timeout SECONDS  give up on nodes that are silent this long (default: 120)\n"
	"  --local            bundle this node alone, even under a launcher\n"
	"\nExit status: 0 written, 1 written without some dumps that exist, 2 not written.\n";

static bool take_option(struct collect_options *options, int option)
{
	switch (option) {
	case 'o':
		options->out = optarg;
		return *optarg || !arguments__usage_error("--out needs a file name, or -");
	case 'r':
		options->redact = true;
		return getentropy(&options->secret, sizeof(options->secret)) == 0 ||
		       !arguments__usage_error("--redact needs random numbers: %s",
					       strerror(errno));
	case 't':
		return arguments__seconds("--timeout", optarg, &options->timeout_seconds);
	case 'l':
		options->local = true;
		return true;
	default:
		return false;
	}
}

bool collect_options__parse(struct collect_options *options, int argc, char **argv)
{
	static const struct option known[] = {
		{ "out", required_argument, NULL, 'o' },
		{ "redact", no_argument, NULL, 'r' },
		{ "timeout", required_argument, NULL, 't' },
		{ "local", no_argument, NULL, 'l' },
		{ 0 },
	};
	static char *const default_paths[] = { DEFAULT_PATH };

	*options = (struct collect_options){ .out = DEFAULT_OUT, .timeout_seconds = 120 };
	for (int option; (option = arguments__next(argc, argv, known, false)) != -1;) {
		if (!take_option(options, option))
			return false;
	}
	options->paths = optind < argc ? argv + optind : default_paths;
	options->path_count = optind < argc ? argc - optind : 1;
	return true;
}

long collect_options__launched_ranks(void)
{
	const char *of_mpirun = getenv("OMPI_COMM_WORLD_SIZE");
	const char *of_srun = getenv("SLURM_STEP_NUM_TASKS");

	return of_mpirun || of_srun ? strtol(of_mpirun ? of_mpirun : of_srun, NULL, 10) : 0;
}
