#include "base/file.h"
#include "cli/arguments.h"
#include "cli/repro/options.h"
#include "repro/launch/launch.h"
#include "repro/launch/launcher.h"
#include "repro/launch/matrix.h"
#include "repro/plan/scenario.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

static const char usage[] =
	"Usage: eptrace-repro [SCENARIO] [OPTION]...\n"
	"  or:  eptrace-repro matrix [OPTION]...\n"
	"  or:  eptrace-repro list\n"
	"Run dispatch and combine calls on several ranks, check every element, and leave dumps for\n"
	"'eptrace analyze'. 'list' shows the scenarios, such as wedge. 'matrix' tries each\n"
	"algorithm, layout and transport. For --library nccl-ep, set EPTRACE_NCCL_EP to where it is\n"
	"installed; for deepep, EPTRACE_DEEPEP_PYTHON to a Python that has it (default: python3).\n"
	"\n"
	"Exit status: 0 every output was right, 1 wrong data or a fault, 2 bad usage.\n"
	"\n";

static bool make_out_folder(const char *out)
{
	int err = file__make_folder(out, 0700, NULL, NULL) ?: access(out, W_OK) ? -errno : 0;

	if (err)
		arguments__usage_error("cannot write dumps to %s: %s", out, strerror(-err));
	return !err;
}

static bool take_ranks_from_launcher(struct request *request, struct placement placement)
{
	if (!placement.ranks || request->plan.backend == BACKEND_SIM)
		return true;
	if (request->plan.ranks && request->plan.ranks != placement.ranks) {
		arguments__usage_error("--ranks is %u, but the launcher started %u",
				       request->plan.ranks, placement.ranks);
		return false;
	}
	request->plan.ranks = placement.ranks;
	return true;
}

static int run(struct request *request)
{
	struct placement placement = launcher__placement();

	if (request->launcher && !request->plan.ranks && !placement.ranks)
		return arguments__usage_error(
			"--launcher needs --ranks, the number that it starts");
	if (!take_ranks_from_launcher(request, placement) || !repro_options__resolve(request) ||
	    !make_out_folder(request->out))
		return REPRO_REFUSED;

	enum repro_status status = launch__run(request);

	if (status == REPRO_FAILED && !placement.ranks)
		printf("For the cause: eptrace analyze %s\n", request->out);
	return (int)status;
}

/* A process can join an MPI job only once, so under a launcher rank 0 starts the jobs itself. */
static int run_matrix(struct request *request)
{
	struct placement placement = launcher__placement();

	if (placement.ranks && !placement.one_host)
		return arguments__usage_error(
			"on several hosts, run matrix once, and give it the "
			"launcher: --ranks 16 --launcher \"srun -N 2 -n 16\"");
	if (!take_ranks_from_launcher(request, placement) || !make_out_folder(request->out))
		return REPRO_REFUSED;
	if (placement.rank)
		return REPRO_PASSED;
	if (placement.ranks)
		launcher__forget();
	return (int)matrix__run(request);
}

int main(int argc, char **argv)
{
	struct request request;
	int status = REPRO_PASSED;

	arguments__set_program("eptrace-repro");
	switch (repro_options__parse(&request, argc, argv)) {
	case ACTION_RUN:
		status = run(&request);
		break;
	case ACTION_MATRIX:
		status = run_matrix(&request);
		break;
	case ACTION_LIST:
		scenario__list(stdout);
		break;
	case ACTION_HELP:
		printf("%s%s", usage, repro_options_help);
		break;
	case ACTION_VERSION:
		puts("eptrace-repro " EPTRACE_VERSION);
		break;
	case ACTION_REFUSE:
		status = REPRO_REFUSED;
		break;
	}
	repro_options__release(&request);
	return status;
}
