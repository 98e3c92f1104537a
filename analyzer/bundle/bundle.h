/* Reads the bundles that `eptrace collect` writes. analyzer/bundle/format.h has their layout. */
#ifndef ANALYZER_BUNDLE_BUNDLE_H
#define ANALYZER_BUNDLE_BUNDLE_H

#include <stdbool.h>
#include <stddef.h>

struct bundle_dump {
	const char *name; /* for messages only; never the name of a file that is written */
	const void *data; /* page-aligned and read-only, backed by an unlinked scratch file */
	size_t bytes;
};

struct bundle {
	struct bundle_dump *dumps;
	size_t dump_count;
	char **warnings; /* damage, limits, and what could not be collected; without the file name
			  */
	size_t warning_count;
};

/*
 * `head` holds the first bytes of the input: 4 KiB or more, if it has them. The end of `fd` is
 * looked at too if it can seek, which finds a bundle whose start is damaged. Its position is kept.
 */
bool bundle__recognize(const void *head, size_t head_bytes, int fd);

/*
 * Unpacks `head` and then what is left of `fd`, which may be a pipe, or -1 for nothing more.
 * Whatever cannot be read costs a warning, so there may be no dumps. NULL with errno set.
 */
struct bundle *bundle__read(const void *head, size_t head_bytes, int fd);

/* The dumps' bytes go with it. */
void bundle__free(struct bundle *bundle);

#endif
