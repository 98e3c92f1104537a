/* Explores the schedules of one program. */
#ifndef REPRO_MODEL_VERIFY_SEARCH_H
#define REPRO_MODEL_VERIFY_SEARCH_H

#include "repro/model/machine.h"

enum search_end {
	SEARCH_FINISHED,
	SEARCH_OUT_OF_MEMORY,
	SEARCH_OUT_OF_STATES,
	SEARCH_OUT_OF_TIME,
	SEARCH_LOOP_OPEN, /* an endless loop did not come back to a state that it had been in */
};

struct search_limits {
	size_t bytes;
	uint64_t states; /* 0: no limit */
	/* If not NULL, called every few milliseconds. Returns false once time is up. */
	bool (*tick)(void *context, uint64_t states, size_t bytes);
	void *context;
};

enum search_goal {
	SEARCH_ALL_FAULTS,
	SEARCH_ANY_SCHEDULE,	  /* that ends in one of the wanted faults */
	SEARCH_SHORTEST_SCHEDULE, /* the same, in the fewest moves between ranks */
	SEARCH_FAULTLESS_RUN,
};

struct search_opts {
	const struct program *program;
	struct search_limits limits;
	enum search_goal goal;
	unsigned wanted;
	bool endless;	/* the program is from program__build_loop() */
	bool unreduced; /* tries every order of every move; for checking the reduction */
};

struct search_result {
	enum search_end end;
	bool found; /* the schedule or the faultless run */
	unsigned faults;
	uint64_t states;
	uint64_t lead;		  /* the most calls that one rank can be ahead of another */
	struct schedule schedule; /* free its moves */
};

/* Lack of memory is one of the ways in which a search ends. */
struct search_result search__run(const struct search_opts *opts);

#endif
