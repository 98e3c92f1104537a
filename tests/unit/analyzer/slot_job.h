/* A job of a small library with any slot discipline, run on real words. */
#ifndef TESTS_UNIT_ANALYZER_SLOT_JOB_H
#define TESTS_UNIT_ANALYZER_SLOT_JOB_H

#include "tests/unit/analyzer/scene.h"

enum { RANKS = 3, MAX_BANKS = 8, MAX_ROUNDS = 2, CALLS = 20, FAULTY_CALL = 17, TAG_SHIFT = 16 };

enum word { FLAG, TAG, RISING, ADD_ONE };

struct library {
	const char *name;
	enum word word;
	struct eptrace_region region; /* its discipline, flags and masks */
	uint32_t banks;
	uint32_t rounds; /* signals and polls of each slot in a call */
	uint32_t steps;	 /* signals to a slot for each poll of it */
	bool barrier_records;
	uint8_t cleans_beyond; /* it zeroes the bank this many after the next call's */
	bool sparse;	       /* two ranks signal each other in only some calls */
	bool split;	       /* a call has a sending launch, and then a receiving one */
};

/* Each strikes rank 1 in FAULTY_CALL. */
enum fault {
	NO_FAULT,
	STALL,	   /* before its last signals of the call */
	DROP,	   /* its signals to rank 2, from here on */
	NO_CLEAN,  /* of the next call's bank, or of the slots that it has read */
	PAUSE,	   /* after a first look at rank 2's slot, and before that signal */
	NOT_BEGUN, /* its kernel is enqueued, and does not start */
};

struct rank {
	uint32_t call;
	uint32_t signals; /* rounds and steps of this call that it has sent */
	uint32_t polls;	  /* of this call that have ended */
	bool in_call;
	bool waits;
};

struct slot_job {
	struct library library;
	struct scene *scene;
	enum fault fault;
	struct rank ranks[RANKS];
	uint32_t slots[RANKS][MAX_BANKS][RANKS];
};

enum evidence { TIMEOUTS = 1, LATER_LOOK = 2, WORDS = 4 };

void slot_job__open(struct slot_job *job, void **state, const struct library *library, bool probed);
/* Each rank in turn runs as far ahead as it can, so polls see the words of later calls. */
void slot_job__run(struct slot_job *job, enum fault fault);
const char *slot_job__verdict(struct slot_job *job, unsigned evidence);

#endif
