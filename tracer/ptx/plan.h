/* Finds a module's sites, and lists what has to be inserted where. */
#ifndef TRACER_PTX_PLAN_H
#define TRACER_PTX_PLAN_H

#include "tracer/adapter/fields.h"
#include "tracer/ptx/module.h"

struct ptx_insertion {
	const char *at;	   /* in the module's text */
	size_t order;	   /* keeps those at one place as they were added */
	char *setup;	   /* instructions that hand the site's operands to the probe, or NULL */
	const char *probe; /* a function of probes.cuh, or NULL */
	const struct site_block *block;
	const struct ptx_entry *entry;
};

struct ptx_plan {
	struct ptx_insertion *insertions; /* in the order of the text */
	size_t insertion_count;
	size_t kernel_count;
	struct fitted_block *fitted; /* a list of its own blocks, which insertions point to */
	struct span *left_out;	     /* the names of kernels that are not as their sites say */
	size_t left_out_count;
	struct error_text shortfall; /* why a kernel lacks probes that its block has sites for */
	const char *consequence;     /* follows that in a message */
};

/*
 * Returns 0, or a negative errno if a kernel that a site file names is not as it says.
 * The plan has to be freed in either case. `source` is as fitted_block__new() takes headers.
 */
int ptx_plan__make(struct ptx_plan *plan, const struct ptx_module *module,
		   const struct site_files *files, struct span source, struct error_text *error);

void ptx_plan__free(struct ptx_plan *plan);

#endif
