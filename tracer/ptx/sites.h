/* Site files: which kernels of a library to probe, and where. docs/probes.md has the format. */
#ifndef TRACER_PTX_SITES_H
#define TRACER_PTX_SITES_H

#include "tracer/ptx/text.h"

enum site_kind {
	SITE_CLEANED,
	SITE_SYNCED,
	SITE_SENT,
	SITE_NETWORK_SENT,
	SITE_GOT,
	SITE_NETWORK_GOT,
	SITE_POLLED,
	SITE_ARRIVE,
	SITE_PASS,
	SITE_READ,
	SITE_TIMEOUT,
	SITE_MASK,
	SITE_END,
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
};

/* One `kernel` or `common` block. */
struct site_block {
	bool is_kernel;
	bool is_combine;
	bool first_thread_only;
	struct span name;      /* a kernel's is a pattern */
	size_t argument_bytes; /* 0: any */
	struct site *sites;
	size_t site_count;
	struct site_value *values;
	size_t value_count;
};

/* Starts out zeroed. */
struct site_files {
	struct site_block *blocks;
	size_t block_count;
};

/* Adds a file's blocks, which point into `text`. Returns 0 or a negative errno. */
int site_files__parse(struct site_files *files, const char *name, struct span text,
		      struct ptx_error *error);

void site_files__free(struct site_files *files);

bool site_block__defines(const struct site_block *block, const char *name);
bool site_block__has(const struct site_block *block, enum site_kind kind);

#endif
