/*
 * What the fuzzers of other recorders' files share. An input is up to four files, with SEPARATOR
 * between them, named for ranks 0 to 3. Compiling the rules takes far longer than reading, so most
 * inputs share one database and are not judged; the others go on to a verdict.
 */
#ifndef TESTS_FUZZ_RECORDER_INPUT_H
#define TESTS_FUZZ_RECORDER_INPUT_H

#include "analyzer/analysis.h"
#include "analyzer/common/sql.h"

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SEPARATOR "<next file>"

enum { MAX_FILES = 4, ONE_VERDICT_IN = 256, INPUTS_PER_DATABASE = 2000 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline void require(bool condition)
{
	if (!condition)
		abort();
}

static inline void add_files(struct analysis *analysis, const uint8_t *data, size_t size)
{
	const uint8_t *end = data + size;

	require(analysis);
	for (int rank = 0; data && rank < MAX_FILES; rank++) {
		const uint8_t *next = memmem(data, end - data, SEPARATOR, strlen(SEPARATOR));
		char name[32];

		snprintf(name, sizeof(name), "rank_%d", rank);
		require(!analysis__add_bytes(analysis, name, data, (next ?: end) - data));
		data = next ? next + strlen(SEPARATOR) : NULL;
	}
}

static inline void read_to_verdict(const uint8_t *data, size_t size)
{
	struct analysis *analysis = analysis__new(NULL);

	add_files(analysis, data, size);

	int error = analysis__finish(analysis);

	require(!error || error == -ENODATA);
	require(!sql__integer(
		analysis__db(analysis),
		"SELECT count(*) FROM verdicts WHERE coalesce(root_cause, summary) IS NULL"));
	analysis__free(analysis);
}

/* Returns what LLVMFuzzerTestOneInput() should. */
static inline int recorder_input__run(const uint8_t *data, size_t size)
{
	static struct analysis *shared;
	static unsigned inputs;
	/* By a sum and not by size, which the fuzzer would learn to keep. */
	unsigned sum = 0;

	for (size_t at = 0; at < size; at++)
		sum += data[at];
	if (sum % ONE_VERDICT_IN == 0) {
		read_to_verdict(data, size);
		return 0;
	}
	if (inputs++ % INPUTS_PER_DATABASE == 0) {
		analysis__free(shared);
		shared = analysis__new(NULL);
	}
	add_files(shared, data, size);
	return 0;
}

#endif
