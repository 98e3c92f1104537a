/* A rank's part in one group: its handles, and the work before and after each of their calls. */
#ifndef REPRO_RANK_MEMBER_H
#define REPRO_RANK_MEMBER_H

#include "repro/rank/library.h"
#include "repro/workload/steps.h"

struct member;

/* These return a negative errno with setting.failure set. Close it whether or not it opened. */
int member__open(struct member **opened, struct group_setting setting, uint32_t group_index,
		 struct steps *steps);

/* Accepts NULL. */
void member__close(struct member *member);

/* Enqueues the step, numbered `call`, and if it receives, the check of what it received. */
int member__call(struct member *member, const struct calls_step *step, uint64_t call);

/* Whether the plan has this rank leave the call out. */
bool member__skips(const struct member *member, uint64_t call);

void member__record_check(struct member *member, uint32_t handle, uint64_t call,
			  struct eptrace_output_check outcome);
void member__record_barrier(struct member *member);

#endif
