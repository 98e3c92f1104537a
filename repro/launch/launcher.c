#include "repro/launch/launcher.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static uint32_t number_in(const char *variable)
{
	const char *text = getenv(variable);

	return text ? (uint32_t)strtoul(text, NULL, 10) : 0;
}

struct placement launcher__placement(void)
{
	uint32_t ranks = number_in("OMPI_COMM_WORLD_SIZE");

	if (ranks)
		return (struct placement){ number_in("OMPI_COMM_WORLD_RANK"), ranks,
					   number_in("OMPI_COMM_WORLD_LOCAL_SIZE") == ranks };
	/* A step of one task is more likely an interactive shell than a job of ours. */
	ranks = number_in("SLURM_STEP_NUM_TASKS");
	if (ranks > 1)
		return (struct placement){ number_in("SLURM_PROCID"), ranks,
					   number_in("SLURM_STEP_NUM_NODES") == 1 };
	return (struct placement){ 0 };
}

void launcher__forget(void)
{
	static const char *const prefixes[] = {
		"OMPI_", "PMIX_", "PMI_", "ORTE_", "PRTE_", "SLURM_"
	};
	cpu_set_t all_cpus;

	for (char **entry = environ; *entry;) {
		char *name = NULL;

		for (size_t i = 0; i < sizeof(prefixes) / sizeof(*prefixes) && !name; i++) {
			if (strncmp(*entry, prefixes[i], strlen(prefixes[i])) == 0)
				name = strndup(*entry, strcspn(*entry, "="));
		}
		/* unsetenv() moves the later entries up. */
		if (!name || !strchr(*entry, '=') || unsetenv(name))
			entry++;
		free(name);
	}
	memset(&all_cpus, 0xff, sizeof(all_cpus));
	sched_setaffinity(0, sizeof(all_cpus), &all_cpus);
}

/* What lets Open MPI 4 and 5 start in a bare container. The user's own settings come first. */
static void set_mpi_defaults(void)
{
	setenv("OMPI_ALLOW_RUN_AS_ROOT", "1", false);
	setenv("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1", false);
	setenv("OMPI_MCA_orte_execute_quiet", "1", false);
	setenv("OMPI_MCA_btl_vader_single_copy_mechanism", "none", false);
	setenv("OMPI_MCA_mpi_yield_when_idle", "1", false);
	if (getenv("SLURM_JOB_ID") || getenv("PBS_JOBID") || getenv("LSB_JOBID"))
		return;
	/* One host: there may be no ssh, and probing network adapters takes seconds. */
	setenv("OMPI_MCA_plm_rsh_agent", "sh", false);
	setenv("OMPI_MCA_pml", "ob1", false);
	setenv("OMPI_MCA_btl", "self,vader", false);
}

void launcher__begin_command(struct words *command, const char *shell, uint32_t ranks)
{
	if (shell) {
		words__add(command, "sh");
		words__add(command, "-c");
		words__add(command, "exec %s \"$@\"", shell);
		words__add(command, "sh");
		return;
	}
	set_mpi_defaults();
	for (const char *const *word =
		     (const char *const[]){ "mpirun", "--oversubscribe", "--bind-to", "none",
					    "--stdin", "none", "-n", NULL };
	     *word; word++)
		words__add(command, "%s", *word);
	words__add(command, "%u", ranks);
}
