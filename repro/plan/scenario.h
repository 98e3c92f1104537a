/* Named runs that re-create public incidents. A scenario is a set of defaults for the options. */
#ifndef REPRO_PLAN_SCENARIO_H
#define REPRO_PLAN_SCENARIO_H

#include <stdbool.h>
#include <stdio.h>

#define SCENARIO_MAX_OPTIONS 6

struct scenario {
	const char *name;
	const char *summary;
	const char *source;
	const char *finding; /* the root cause that `eptrace analyze` is to name, or NULL */
	const char *options[SCENARIO_MAX_OPTIONS + 1];
	bool wedge;
};

/* Returns NULL if there is none of that name. */
const struct scenario *scenario__find(const char *name);

void scenario__list(FILE *out);

#endif
