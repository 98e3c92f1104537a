#include "cli/arguments.h"
#include "cli/repro/options.h"
#include "repro/rank/mpi_rank.h"

#include <stdio.h>

static const char usage[] =
	"Usage: eptrace-rank [SCENARIO] [OPTION]...\n"
	"One MPI rank of eptrace-repro, which starts it under 'eptrace run'.\n\n";

static int run(struct request *request)
{
	uint32_t ranks = mpi_rank__start();

	if (request->plan.ranks && request->plan.ranks != ranks)
		return arguments__usage_error("MPI sees %u ranks, not %u; srun may need --mpi=pmix",
					      ranks, request->plan.ranks);
	request->plan.ranks = ranks;
	if (!repro_options__resolve(request))
		return REPRO_REFUSED;
	return (int)mpi_rank__run((struct player_setting){
		.plan = &request->plan,
		.tree = request->tree,
		.kernels = request->kernel_image,
	});
}

int main(int argc, char **argv)
{
	struct request request;
	int status = REPRO_PASSED;

	arguments__set_program("eptrace-rank");

	enum repro_action action = repro_options__parse(&request, argc, argv);

	if (action == ACTION_HELP)
		printf("%s%s", usage, repro_options_help);
	else if (action == ACTION_VERSION)
		puts("eptrace-rank " EPTRACE_VERSION);
	else if (action == ACTION_REFUSE)
		status = REPRO_REFUSED;
	else if (action == ACTION_RUN && request.plan.backend != BACKEND_SIM)
		status = run(&request);
	else
		status = arguments__usage_error(
			"list, matrix and the simulator are eptrace-repro's");
	repro_options__release(&request);
	return status;
}
