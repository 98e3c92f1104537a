/* A counterexample in words. */
#ifndef REPRO_MODEL_VERIFY_NARRATION_H
#define REPRO_MODEL_VERIFY_NARRATION_H

#include "repro/model/verify/verify.h"

/* Only the end of a long schedule is told. */
#define NARRATION_LINES 60U

/* A move between two ranks, any move that does harm, or a wait that never ends. */
struct narration_line {
	uint32_t rank;
	uint64_t call;
	struct calls_word word;
	char text[160];
	unsigned faults;
};

struct narration {
	struct narration_line lines[NARRATION_LINES]; /* line n lies at n % NARRATION_LINES */
	uint64_t count;
	unsigned faults; /* that the schedule ends in */
};

/* Returns 0 or -ENOMEM. */
int narration__tell(struct narration *narration, const struct counterexample *example);

static inline uint64_t narration__first(const struct narration *narration)
{
	return narration->count > NARRATION_LINES ? narration->count - NARRATION_LINES : 0;
}

#endif
