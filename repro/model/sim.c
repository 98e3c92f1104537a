#include "repro/model/sim.h"

int sim__run(const struct sim_opts *opts, struct sim_result *result, struct refusal *refusal)
{
	(void)opts;
	(void)result;
	return refusal__set(refusal, "this build has no sim back end");
}
