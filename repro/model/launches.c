#include "repro/model/launches.h"

#include <errno.h>
#include <stdlib.h>

int launches__init(struct launches *launches, const struct job *job)
{
	*launches = (struct launches){
		.job = job,
		.cursor = { .calls = job->calls, .iters = job->iters },
		.captured = calloc(job->calls->count, sizeof(*launches->captured)),
	};
	return launches->captured ? 0 : -ENOMEM;
}

void launches__release(struct launches *launches)
{
	free(launches->captured);
	launches->captured = NULL;
}

static struct protocol_call enqueue(struct launches *launches, const struct calls_step *step)
{
	const struct job *job = launches->job;
	struct protocol_call call = {
		.op = step->op,
		.phases = step->phases,
		.ranks = job->ranks,
		.accumulating = job->transport == JOB_PROXY,
	};

	if (step->phases == PROTOCOL_RECV)
		call.args = launches->sent_args[step->handle];
	job->protocol->enqueue(&launches->group, &launches->handles[step->handle], &call);
	launches->sent_args[step->handle] = call.args;
	return call;
}

bool launches__next(struct launches *launches, struct launch *launch)
{
	const struct protocol *protocol = launches->job->protocol;
	struct calls_cursor *cursor = &launches->cursor;
	const struct calls_step *step;

	do {
		step = calls_cursor__next(cursor);
		if (!step)
			return false;
	} while (!step->barrier && cursor->call == launches->skipped_call);

	*launch = (struct launch){ .step = *step, .number = cursor->call };
	if (step->barrier)
		return true;

	struct protocol_call *captured = &launches->captured[step - cursor->calls->steps];

	if (!step->graph || (!cursor->iteration && !cursor->replay))
		*captured = enqueue(launches, step);
	launch->call = *captured;
	launch->plan = protocol->plan(&launches->device, &launch->call);
	protocol->advance(&launches->device, &launch->call);
	return true;
}
