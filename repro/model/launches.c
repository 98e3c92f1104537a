#include "repro/model/launches.h"

#include <errno.h>
#include <stdlib.h>

int launches__init(struct launches *launches, const struct job *job)
{
	*launches = (struct launches){
		.job = job,
		.cursor = { .calls = job->calls, .iters = job->iters },
		.handles = calloc(job->calls->handles, sizeof(*launches->handles)),
		.sent_args = calloc(job->calls->handles, sizeof(*launches->sent_args)),
		.captured = calloc(job->calls->count, sizeof(*launches->captured)),
	};
	if (launches->handles && launches->sent_args && launches->captured)
		return 0;
	launches__release(launches);
	return -ENOMEM;
}

void launches__release(struct launches *launches)
{
	free(launches->handles);
	free(launches->sent_args);
	free(launches->captured);
	*launches = (struct launches){ 0 };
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
	const struct calls_step *step = calls_cursor__next(cursor);

	if (!step)
		return false;
	*launch = (struct launch){
		.step = *step,
		.step_index = (uint32_t)(step - cursor->calls->steps),
		.begins_replay = cursor->begins_replay,
		.captures = cursor->captures && !step->repeats,
		.number = cursor->call,
	};
	if (step->barrier || cursor->call == launches->skipped_call)
		return true;

	struct protocol_call *captured = &launches->captured[launch->step_index];

	if (step->repeats)
		*captured = launches->captured[step->repeats - 1];
	else if (!step->graph || (!cursor->iteration && !cursor->replay))
		*captured = enqueue(launches, step);
	launch->call = *captured;
	launch->plan = protocol->plan(&launches->device, &launch->call);
	protocol->advance(&launches->device, &launch->call);
	return true;
}
