/* The environment variables that make a process trace the NCCL EP that it loads. */
#ifndef TRACER_ATTACH_ENVIRONMENT_H
#define TRACER_ATTACH_ENVIRONMENT_H

#include <stdint.h>

enum attach_layer {
	ATTACH_API = 1,	   /* the preloaded shim */
	ATTACH_LAUNCH = 2, /* CUPTI callbacks */
	ATTACH_DEVICE = 4, /* probes in the kernels */
	ATTACH_ALL_LAYERS = 7,
};

struct attach_options {
	unsigned layers; /* 0: attach nothing */
	uint32_t jitter_ns;
	const char *tree; /* the absolute path of the folder that holds bin/ and lib/ */
};

/*
 * Parses a comma-separated list of api, launch and device (or 1, 2 and 3), "all" or "none". The
 * other layers work through the first, so they imply it. Returns 0 or -EINVAL.
 */
int attach__parse_layers(const char *text, unsigned *layers);

/*
 * Sets the variables in this process, for the command that it is about to start. The user's own
 * LD_PRELOAD and JIT compiler stay in effect, and a second call changes nothing. A layer that
 * cannot be set up is left out with a message. Returns the layers that were set up.
 */
unsigned attach__set_environment(const struct attach_options *options);

/* Every variable that attach__set_environment() may set, then NULL. */
extern const char *const attach_variables[];

#endif
