/* The command line of `eptrace collect`, which its MPI helper takes too. */
#ifndef CLI_COLLECT_OPTIONS_H
#define CLI_COLLECT_OPTIONS_H

#include <stdbool.h>
#include <stdint.h>

struct collect_options {
	char *const *paths;
	int path_count;
	const char *out;
	double timeout_seconds;
	bool redact;
	bool local;
	uint64_t secret; /* for the aliases of --redact */
};

extern const char collect_help[];

/* Returns false, having printed why. */
bool collect_options__parse(struct collect_options *options, int argc, char **argv);

/* How many processes a launcher started, of which this is one; 0 without a launcher. */
long collect_options__launched_ranks(void);

#endif
