/*
 * What adapter and site files say: a library's kernels, their arguments and signals, and where to
 * probe them. docs/adapters.md has the format.
 */
#ifndef TRACER_ADAPTER_BLOCKS_H
#define TRACER_ADAPTER_BLOCKS_H

#include "base/span.h"

#include <stdint.h>

enum site_kind {
	SITE_CLEANED,
	SITE_SYNCED,
	SITE_SENT,
	SITE_NETWORK_SENT,
	SITE_GOT,
	SITE_NETWORK_GOT,
	SITE_GOT_NONZERO,
	SITE_POLLED,
	SITE_ARRIVE,
	SITE_PASS,
	SITE_READ,
	SITE_TIMEOUT,
	SITE_MASK,
	SITE_END,
	SITE_WAIT,
	SITE_KIND_COUNT,
};

extern const char *const site_kind_names[SITE_KIND_COUNT];

struct site {
	enum site_kind kind;
	struct span opcode;
	struct span path; /* the functions that it was inlined through, outermost first */
	struct span then; /* if not empty, the probe goes to the next instruction of this opcode */
};

struct site_value {
	struct span name;
	struct span expression;
	bool is_config; /* all ranks of a group must agree on it */
	bool is_shape;	/* they must do so call by call */
};

struct site_fact {
	struct span key;
	struct span text;
};

/* The slots of a `more-signals` line, whose values have its prefix in front of their names. */
struct site_signals {
	struct span prefix;
	uint8_t discipline;
	bool at_least;
};

enum { SITE_MAX_MORE_SIGNALS = 4, SITE_MAX_FACTS = 8 };

#define SITE_UNKNOWN_ARGUMENTS SIZE_MAX

/* One `kernel` or `common` block. */
struct site_block {
	bool is_kernel;
	bool is_combine;
	bool is_clean; /* its kernel is no call, but zeroes the banks */
	bool first_thread_only;
	bool first_block_only;
	bool first_warp_only;
	bool peer_by_address;
	bool start_suffices; /* without its sites, the kernel records only its start */
	bool fields_are_base;
	uint8_t discipline; /* of its `signals` line; 0: it has none */
	bool at_least;
	struct span library;   /* the name of its file, less folder and suffix */
	struct span name;      /* a kernel's is a pattern */
	size_t argument_bytes; /* 0: any */
	struct span fields;    /* the struct that the kernel takes, if its values name fields */
	struct span inlines;   /* for the probes: a path that the kernel must have, or empty */
	struct site *sites;
	size_t site_count;
	struct site_value *values;
	size_t value_count;
	struct site_signals more_signals[SITE_MAX_MORE_SIGNALS];
	size_t more_signal_count;
	struct site_fact facts[SITE_MAX_FACTS];
	size_t fact_count;
};

/* The variables with which a library that compiles its kernels at run time is told how. */
struct jit_variables {
	char compiler[64];
	char cache[64];
	bool own_folder; /* its keys do not tell one compiler from another */
	bool unquoted;	 /* it hands both paths to a shell as they are */
};

/* What a `jit ninja` or `jit nvcc` line names, in the arguments of that program. */
struct jit_target {
	enum jit_program { JIT_NINJA, JIT_NVCC } program;
	struct span pattern;
};

/* Starts out zeroed. */
struct site_files {
	struct jit_variables *jit;
	size_t jit_count;
	struct jit_target *jit_targets;
	size_t jit_target_count;
	struct text_file *texts; /* of the files that it has read by itself */
	size_t text_count;
	struct site_block *blocks;
	size_t block_count;
};

/*
 * Adds a file's blocks, which point into `name` and `text`. Returns 0, or a negative errno with
 * none of them added.
 */
int site_files__parse(struct site_files *files, const char *name, struct span text,
		      struct error_text *error);

int site_files__read(struct site_files *files, const char *path, struct error_text *error);

/*
 * Adds the user's adapters, and then those installed in `tree`. One that is wrong is left out; the
 * first such gives the result and the error.
 */
int site_files__read_adapters(struct site_files *files, const char *tree, struct error_text *error);

void site_files__free(struct site_files *files);

/* The first kernel block of that name and size of arguments, or else of that name, or NULL. */
const struct site_block *site_files__find(const struct site_files *files, struct span kernel,
					  size_t argument_bytes);

bool site_files__names_jit(const struct site_files *files, enum jit_program program,
			   const char *name);

static inline bool site_block__fits(const struct site_block *block, size_t argument_bytes)
{
	return !block->argument_bytes || block->argument_bytes == argument_bytes;
}

static inline bool site_block__is_probed(const struct site_block *block)
{
	return block->site_count || block->start_suffices;
}

bool site_block__defines(const struct site_block *block, const char *name);

/* Whether a value depends on more of the kernel than the block says: see struct formula_constants.
 */
bool site_block__needs_constants(const struct site_block *block);
bool site_block__has(const struct site_block *block, enum site_kind kind);

/* Whether its probes number the group's calls. Those of long waits do so only with its start. */
static inline bool site_block__counts_calls(const struct site_block *block)
{
	return block->start_suffices || (block->site_count && !site_block__has(block, SITE_WAIT));
}

#endif
