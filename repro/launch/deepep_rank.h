/* DeepEP has no interface but its Python one, so its ranks are a script: repro/deepep/rank.py. */
#ifndef REPRO_LAUNCH_DEEPEP_RANK_H
#define REPRO_LAUNCH_DEEPEP_RANK_H

#include "repro/launch/launcher.h"
#include "repro/launch/request.h"

/* Adds the words that start this rank, with the resolved plan spelled out. */
void deepep_rank__add_command(struct words *command, const struct request *request,
			      struct placement placement);

#endif
