#include "cli/arguments.h"
#include "cli/repro/options.h"
#include "repro/rank/kernel_file.h"
#include "repro/rank/mpi_rank.h"
#include "repro/workload/steps.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

static const char usage[] =
	"Usage: eptrace-rank [SCENARIO] [OPTION]...\n"
	"One MPI rank of eptrace-repro, which starts it under 'eptrace run'.\n\n";

static int run(struct request *request)
{
	char step_kernel_file[PATH_MAX];
	void *kernels = request->kernels ? kernel_file__read(request->kernels) : NULL;
	int status = REPRO_REFUSED;

	if (request->kernels && !kernels)
		return arguments__usage_error("%s: %s", request->kernels, strerror(errno));
	snprintf(step_kernel_file, sizeof(step_kernel_file), "%s/" STEPS_KERNEL_FILE,
		 request->tree);
	request->plan.ranks = mpi_rank__start();
	if (repro_options__resolve(request))
		status = (int)mpi_rank__run((struct player_setting){
			.plan = &request->plan,
			.step_kernel_file = step_kernel_file,
			.kernels = kernels,
		});
	free(kernels);
	return status;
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
