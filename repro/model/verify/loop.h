/* Endless loops: a state whose tasks are all one period further on is the same state. */
#ifndef REPRO_MODEL_VERIFY_LOOP_H
#define REPRO_MODEL_VERIFY_LOOP_H

#include "repro/model/machine.h"

/* Moves the state back by one period, if all of it lies past the first. Returns whether it did. */
bool loop__fold(struct machine *machine);

/* Whether a rank is so near the program's end that the end could make a difference. */
bool loop__has_run_out(const struct machine *machine);

#endif
