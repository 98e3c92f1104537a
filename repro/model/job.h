/* What the ranks of a modelled group are asked to do. */
#ifndef REPRO_MODEL_JOB_H
#define REPRO_MODEL_JOB_H

#include "repro/model/calls.h"

enum job_transport { JOB_DIRECT, JOB_PROXY, JOB_NCCL };

struct job {
	const struct protocol *protocol;
	const struct calls *calls;
	uint64_t iters;
	uint32_t ranks;
	enum job_transport transport;
	bool high_throughput; /* barriers take the place of the protocol */
};

/* How many signals a rank sends in one call. */
static inline uint32_t job__lanes(const struct job *job)
{
	return job->high_throughput ? 2 * job->ranks : job->ranks;
}

#endif
