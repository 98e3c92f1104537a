/* What is known of each kernel that the job launches, by its handle. */
#ifndef TRACER_ATTACH_SHIM_KERNELS_H
#define TRACER_ATTACH_SHIM_KERNELS_H

#include "tracer/adapter/formulas.h"

/* A kernel that an adapter names. It is never freed, and a reloaded kernel gets another. */
struct adapted_kernel {
	const struct adapted_kernel *earlier;
	const struct site_block *block;
	const struct formulas *formulas; /* NULL: its arguments are not those of the block */
	struct formula_constants constants;
	size_t parameter_count;
	struct parameter {
		uint32_t offset;
		uint32_t bytes;
	} parameters[];
};

struct kernel {
	uint32_t name;	   /* in the process ring */
	uint32_t launches; /* before this one, up to a few */
	bool is_nccls;
	const struct adapted_kernel *adapted; /* or NULL */
};

/* `launches` is how many more to count for it. */
struct kernel kernels__find(void *function, uint32_t launches);

/* The driver uses the handles of an unloaded module again. */
void kernels__forget_all(void);

#endif
