/* A command line of eptrace-repro. */
#ifndef REPRO_LAUNCH_REQUEST_H
#define REPRO_LAUNCH_REQUEST_H

#include "repro/launch/words.h"
#include "repro/plan/plan.h"

struct request {
	struct plan plan;
	char *tree; /* the folder that holds bin/ and libexec/ */
	const char *out;
	const char *launcher; /* a shell command that starts the ranks, in place of mpirun */
	const char *kernels;  /* a fatbin of the library's kernels for the plan's protocol */
	void *kernel_image;   /* its bytes, once the request is resolved */
	uint64_t ring_bytes;
	uint32_t clock_skew_ms;
	bool wants_help;
	bool wants_version;
	struct words options;	  /* says all of this again, to another process */
	struct words run_options; /* for `eptrace run` */
};

/* Whether the user gave an option, such as "--gin". */
bool request__has(const struct request *request, const char *option);

#endif
