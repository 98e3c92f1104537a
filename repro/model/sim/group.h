/* The simulated ranks: the machine, and what a library does around its moves. */
#ifndef REPRO_MODEL_SIM_GROUP_H
#define REPRO_MODEL_SIM_GROUP_H

#include "repro/model/sim/rank_trace.h"
#include "repro/model/sim/sabotage.h"

struct sim_rank {
	struct rank_trace trace;
	bool *masked; /* by peer */
	bool timed_out;
	bool has_masked;
	bool was_held;
	uint32_t wrong_peers; /* in the task in hand */
};

struct sim_group {
	struct sim_opts opts; /* with the defaults filled in */
	struct program program;
	struct machine machine;
	struct sabotage sabotage;
	struct timeline timeline;
	struct sim_rank *ranks;
	struct sim_result result;
};

/* `group` must not move afterwards. Release it even if this fails. */
int sim_group__init(struct sim_group *group, const struct sim_opts *opts);
void sim_group__release(struct sim_group *group);

/* The move must be possible. */
void sim_group__make(struct sim_group *group, struct move move);

/* Ends the rank's waits, if it has any: it gives up, or masks the peers. Returns whether it had. */
bool sim_group__time_out(struct sim_group *group, uint32_t rank, uint64_t not_before);

/* Dumps every rank as it stands. */
int sim_group__save(struct sim_group *group);

/* How many tokens a rank passes to a call. */
uint32_t sim_group__tokens(const struct sim_group *group, uint32_t rank, const struct task *task);

#endif
