/*
 * Partial-order reduction. If nothing that can happen before a move touches the same memory, then
 * every schedule is equal to one that makes this move first, and only that one needs exploring.
 */
#ifndef REPRO_MODEL_VERIFY_REDUCTION_H
#define REPRO_MODEL_VERIFY_REDUCTION_H

#include "repro/model/machine.h"

/* How many tasks past a rank's own the functions below may look at. */
#define REDUCTION_LOOKAHEAD 8U

/* Whether a possible move commutes with all that can come before it. May wrongly say no. */
bool move__is_independent(struct move move, const struct machine *machine);

/* Whether a peer might get more than `lead` calls ahead while `rank` stays in its task. */
bool rank__may_be_outrun(uint32_t rank, const struct machine *machine, uint64_t lead);

#endif
