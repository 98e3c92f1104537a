/* Hands the operands of a site's instructions to its probe, in the registers that site.cuh reads.
 */
#ifndef TRACER_PTX_OPERANDS_H
#define TRACER_PTX_OPERANDS_H

#include "tracer/ptx/kernel.h"

#include <stdio.h>

#define PTX_SITE_REGISTERS                                \
	"\t.reg .b64 %eptrace_address, %eptrace_stamp;\n" \
	"\t.reg .b32 %eptrace_word, %eptrace_compared, %eptrace_loads;\n"

/* A store with a network's way around it, which is taken if the store's address is 0. */
struct ptx_detour {
	size_t branch;
	size_t join; /* the label where both ways meet */
};

/* Each writes instructions to `out`, and returns what is unexpected about the code, or NULL. */

/* To run before the store. */
const char *ptx_operands__of_store(const struct ptx_statement *store, FILE *out);

/* To run before the load. */
const char *ptx_operands__of_load(const struct ptx_statement *load, FILE *out);

/* For behind the load: its word. */
const char *ptx_operands__of_loaded(const struct ptx_statement *load, FILE *out);

/* To run before the comparison that decides whether a poll's `load` is repeated. */
const char *ptx_operands__of_test(const struct ptx_kernel *kernel, size_t load, size_t *comparison,
				  FILE *out);

/* To run before the detour's branch: the operands that `store` would have. */
const char *ptx_operands__of_detour(const struct ptx_kernel *kernel, size_t store,
				    struct ptx_detour *detour, FILE *out);

#endif
