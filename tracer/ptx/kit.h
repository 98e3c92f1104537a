/* What kernels are probed with: the adapters, the site files and the probes' source. */
#ifndef TRACER_PTX_KIT_H
#define TRACER_PTX_KIT_H

#include "tracer/adapter/blocks.h"
#include "tracer/ptx/system.h"

#include <stdint.h>

#define PTX_SITES_VARIABLE "EPTRACE_SITES"   /* a site file to try before the installed ones */
#define PTX_PROBES_VARIABLE "EPTRACE_PROBES" /* a file to compile in place of probes.cuh */

struct ptx_kit {
	struct site_files sites;
	struct ptx_path probes;
	struct ptx_path probes_folder;
	struct ptx_path include_folder;
	bool jitter;
	uint64_t digest; /* changes with anything that changes the probed code */
};

/*
 * `tree` is the folder that eptrace is installed in. Returns 0 or a negative errno. The kit has to
 * be freed in either case.
 */
int ptx_kit__load(struct ptx_kit *kit, const char *tree, struct error_text *error);

void ptx_kit__free(struct ptx_kit *kit);

#endif
