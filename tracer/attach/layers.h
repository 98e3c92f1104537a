/* The three ways in which NCCL EP is traced, and the variable that tells the shim about them. */
#ifndef TRACER_ATTACH_LAYERS_H
#define TRACER_ATTACH_LAYERS_H

#define ATTACH_LAYERS_VARIABLE "EPTRACE_LAYERS"

enum attach_layer {
	ATTACH_API = 1,	   /* the preloaded shim */
	ATTACH_LAUNCH = 2, /* CUPTI callbacks */
	ATTACH_DEVICE = 4, /* probes in the kernels */
	ATTACH_ALL_LAYERS = 7,
};

/*
 * Parses a comma-separated list of api, launch and device (or 1, 2 and 3), "all" or "none". The
 * other layers work through the first, so they imply it. Returns 0 or -EINVAL.
 */
int attach__parse_layers(const char *text, unsigned *layers);

/* Such as "api,launch". */
const char *attach__layer_names(unsigned layers);

#endif
