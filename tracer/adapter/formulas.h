/*
 * Works out a block's values on the host, from a launch's arguments. That covers C's integer
 * expressions, in 64 bits without sign. A value that needs more, such as `thread`, is for the
 * probes alone, and is unknown here.
 */
#ifndef TRACER_ADAPTER_FORMULAS_H
#define TRACER_ADAPTER_FORMULAS_H

#include "tracer/adapter/blocks.h"

enum { FORMULA_MAX_CONSTANTS = 32 };

/* What is fixed for one kernel: the size of its arguments, and its integer template arguments. */
struct formula_constants {
	uint64_t argument_bytes;
	uint64_t values[FORMULA_MAX_CONSTANTS];
	size_t count;
};

/* `symbol` is the kernel's mangled name. */
struct formula_constants formula_constants__of(struct span symbol, size_t argument_bytes);

/* The readers return false if they cannot. */
struct formula_inputs {
	bool (*read_argument)(const void *launch, uint64_t offset, void *to, size_t bytes);
	bool (*read_memory)(uint64_t address, void *to, size_t bytes); /* may be NULL */
	const void *launch;
	uint32_t blocks;
	uint32_t threads;
	const struct formula_constants *constants;	   /* may be NULL */
	bool (*memory_id)(uint64_t address, uint64_t *id); /* may be NULL; goes with read_memory */
};

struct formulas;

/* Returns NULL without memory. `block` must outlive the result. */
struct formulas *formulas__compile(const struct site_block *block);
void formulas__free(struct formulas *formulas);

/* The index of the last value of that name in the block, or -1. */
int formulas__find(const struct formulas *formulas, struct span name);

/* Whether the host understands that value's expression. */
bool formulas__knows(const struct formulas *formulas, int index);

/* Returns false, with `*result` as it was, if the value is unknown or `index` is -1. */
bool formulas__evaluate(const struct formulas *formulas, int index,
			const struct formula_inputs *inputs, uint64_t *result);

#endif
