/* The statements of one kernel: where each was inlined from, and how control flows between them. */
#ifndef TRACER_PTX_KERNEL_H
#define TRACER_PTX_KERNEL_H

#include "tracer/ptx/module.h"

#include <stdint.h>

#define PTX_NONE SIZE_MAX

/* An instruction or a label. Directives and braces are not listed. */
struct ptx_statement {
	struct span text;
	struct span outer; /* the same, or the outermost braces that it lies in */
	struct span guard; /* such as "@%p1" */
	struct span opcode;
	struct span operands;
	struct span label;
	size_t location; /* the .loc in force, or PTX_NONE */
};

struct ptx_kernel {
	const struct ptx_module *module;
	const struct ptx_entry *entry;
	struct ptx_statement *statements;
	size_t statement_count;
	struct span *locations; /* what follows each ".loc" */
	size_t location_count;
};

/* Returns 0 or -ENOMEM. The kernel has to be freed in either case. */
int ptx_kernel__parse(struct ptx_kernel *kernel, const struct ptx_module *module,
		      const struct ptx_entry *entry);

void ptx_kernel__free(struct ptx_kernel *kernel);

/* Whether "/kernel/caller/function", in plain names, matches the pattern. */
bool ptx_kernel__inlined_through(const struct ptx_kernel *kernel, size_t statement,
				 struct span pattern);

/* Fills in the statements that can run next, and returns their number. */
size_t ptx_kernel__successors(const struct ptx_kernel *kernel, size_t statement, size_t next[2]);

/* The only statement that can run just before, or PTX_NONE. */
size_t ptx_kernel__predecessor(const struct ptx_kernel *kernel, size_t statement);

/*
 * Which statements can run after `from`, going no further than those marked in `stops`.
 * Returns a flag for each statement, to free, or NULL.
 */
bool *ptx_kernel__reachable(const struct ptx_kernel *kernel, size_t from, const bool *stops);

/* Counts from 0; empty past the last. */
struct span ptx_statement__operand(const struct ptx_statement *statement, size_t index);

/* Whether the opcode is `name`, with any suffixes. */
bool ptx_statement__is(const struct ptx_statement *statement, const char *name);

#endif
