/* A command line that grows. */
#ifndef REPRO_LAUNCH_WORDS_H
#define REPRO_LAUNCH_WORDS_H

#include <stdbool.h>
#include <stddef.h>

/* Starts zeroed. */
struct words {
	char **argv; /* ends with NULL */
	size_t count;
	bool incomplete; /* memory ran out */
};

void words__add(struct words *words, const char *format, ...) __attribute__((format(printf, 2, 3)));
void words__add_all(struct words *words, const struct words *more);
void words__release(struct words *words);

#endif
