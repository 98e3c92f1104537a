/* The calls that a real job made, read from its dumps for `verify --from`. */
#ifndef CLI_RECORDED_CALLS_H
#define CLI_RECORDED_CALLS_H

#include "repro/model/job.h"

struct recorded_calls {
	struct calls calls;
	enum job_transport transport;
	char source[512]; /* which calls these are, in a sentence or two */
};

/* Returns 0, or prints why not. Release `calls` either way. */
int recorded_calls__read(struct recorded_calls *recorded, char *const *paths, int count);

#endif
