/* Looks this system over for what will be traced, and for what is in the way. */
#ifndef TRACER_ATTACH_CHECKUP_H
#define TRACER_ATTACH_CHECKUP_H

#include <stdbool.h>
#include <stdio.h>

enum { CHECKUP_MAX_LIBRARIES = 16 };

struct checkup_options {
	const char *tree;
	const char *ring_dir;
	const char *python;
	char *const *
		libraries; /* places of NCCL EP, then NULL; if there are none, it is searched for */
};

/*
 * Prints the findings to `out`, and writes what it learned to `facts` as "key=value" lines with the
 * keys of eptrace/format.h. Returns false if something keeps `eptrace run` from tracing at all.
 */
bool checkup__run(const struct checkup_options *options, FILE *out, FILE *facts);

#endif
