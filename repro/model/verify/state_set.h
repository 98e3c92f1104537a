/* The states that a search has seen, packed, within a limit on memory. */
#ifndef REPRO_MODEL_VERIFY_STATE_SET_H
#define REPRO_MODEL_VERIFY_STATE_SET_H

#include "repro/model/machine.h"

struct state {
	/* These are the search's, and zero at first. */
	const struct state *parent;
	struct state *next;  /* in its list of work */
	struct move move;    /* that led here from the parent */
	struct move untried; /* if `expanding`: the next one to follow from here */
	bool expanding;

	uint32_t hash;
	uint32_t bytes;
	uint8_t packed[];
};

struct state_set;

struct state_set *state_set__new(const struct machine *machine, size_t max_bytes);
void state_set__free(struct state_set *set);

/* Adds the machine's state. Returns 0, -EEXIST, or -ENOMEM at the limit. */
int state_set__add(struct state_set *set, const struct machine *machine, struct state **added);

size_t state_set__bytes(const struct state_set *set);

void state__restore(const struct state *state, struct machine *machine);

#endif
