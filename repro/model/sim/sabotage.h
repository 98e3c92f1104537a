/* Makes an injected fault, or the wedge, happen: changes one rank's tasks, and holds moves back. */
#ifndef REPRO_MODEL_SIM_SABOTAGE_H
#define REPRO_MODEL_SIM_SABOTAGE_H

#include "repro/model/injection.h"
#include "repro/model/machine.h"

/* How long a move has to wait, in rising order. */
enum hold {
	HOLD_NONE,
	HOLD_UNTIL_QUIET, /* until nothing else can move */
	HOLD_UNTIL_TIMEOUT,
	HOLD_FOR_EVER,
};

struct sabotage {
	struct injection injection;
	uint32_t task;		/* that sends the injection's call */
	struct program program; /* of the injection's rank */
	/* For the wedge: two sends in a row that share their slots. */
	const struct task *first_sharer;
	const struct task *second_sharer;
};

/* Sets the machine's odd program. Returns 0 or a negative errno. */
int sabotage__init(struct sabotage *sabotage, struct machine *machine, struct injection injection,
		   const struct payload_shape *shape);
void sabotage__add_wedge(struct sabotage *sabotage, const struct program *program);
void sabotage__release(struct sabotage *sabotage);

enum hold sabotage__hold(const struct sabotage *sabotage, const struct machine *machine,
			 struct move move);

/* Whether `rank` commits this kind of fault in `task`. */
bool sabotage__strikes(const struct sabotage *sabotage, enum injection_kind kind, uint32_t rank,
		       const struct task *task);

#endif
