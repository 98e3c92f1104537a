/* A kernel that a core dump shows, and what its code and its adapter say of it. */
#ifndef ANALYZER_READ_CORE_KERNEL_H
#define ANALYZER_READ_CORE_KERNEL_H

#include "analyzer/common/row.h"
#include "tracer/adapter/blocks.h"

enum { EXCEPTION_TRAP = -1, EXCEPTION_ASSERT = 12 };

struct kernel {
	uint64_t device, grid; /* the dump's ids; grid is 0 if the kernel had left the GPU */
	uint64_t gpu_bus;
	uint64_t entry; /* its first instruction */
	uint32_t blocks, threads;
	struct span arguments;
	int exception; /* 0: none */
	uint64_t pc;   /* within the instruction that caused it; 0: not known */

	char *symbol, *line; /* to free; NULL: not known */
};

/* Fills in the symbols and lines of those `kernels` whose code lies in this relocated cubin. */
void kernels__find_code(struct kernel *kernels, size_t count, struct span cubin);

/* Adds its row, with the columns KERNEL_COLUMNS. */
void kernel__store(const struct kernel *kernel, const struct site_files *adapters, int64_t file,
		   struct row *row);

#define KERNEL_COLUMNS                                  \
	"file, gpu_bus, exception, exact, name, line, " \
	"library, op, rank, ranks, generation, is_counter"

#endif
