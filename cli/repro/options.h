/* The command line that eptrace-repro reads, and hands on to eptrace-rank. */
#ifndef CLI_REPRO_OPTIONS_H
#define CLI_REPRO_OPTIONS_H

#include "repro/launch/request.h"

enum repro_action {
	ACTION_RUN,
	ACTION_MATRIX,
	ACTION_LIST,
	ACTION_HELP,
	ACTION_VERSION,
	ACTION_REFUSE
};

extern const char repro_options_help[];

/* Prints what is wrong, if anything. Release the request in any case; it points into `argv`. */
enum repro_action repro_options__parse(struct request *request, int argc, char **argv);

/* Resolves the request's plan, or prints why not. */
bool repro_options__resolve(struct request *request);

void repro_options__release(struct request *request);

#endif
