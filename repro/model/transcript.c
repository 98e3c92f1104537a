#include "repro/model/transcript.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Some steps of the sequence. */
struct stretch {
	uint32_t first;
	uint32_t length;
};

struct name_use {
	struct calls_step pending; /* as a handle: its send-only call, if `phases` is set */
	struct stretch captured;   /* as a capture: its first replay */
};

struct transcript {
	struct calls calls;
	uint64_t first_call;
	uint64_t last_call;
	uint32_t capture;      /* of the replay under way, or 0 */
	uint32_t replay_first; /* its first step */
	uint32_t names;
	struct name_use uses[];
};

struct transcript *transcript__new(uint32_t names)
{
	struct transcript *transcript =
		calloc(1, sizeof(*transcript) + names * sizeof(struct name_use));

	if (transcript)
		transcript->names = names;
	return transcript;
}

static int append(struct transcript *transcript, struct calls_step step)
{
	struct calls *calls = &transcript->calls;

	step.graph = step.replays = 0;
	if (transcript->capture) {
		step.graph = calls->graphs + (calls->count == transcript->replay_first);
		step.replays = 1;
	}
	return calls__append(calls, step);
}

static int complete(struct transcript *transcript, uint32_t handle)
{
	struct calls_step step = transcript->uses[handle].pending;

	if (!step.phases)
		return 0;
	transcript->uses[handle].pending.phases = 0;
	step.phases = PROTOCOL_RECV;
	return append(transcript, step);
}

static bool same_launches(const struct calls_step *one, const struct calls_step *other,
			  uint32_t count)
{
	for (uint32_t i = 0; i < count; i++) {
		if (one[i].op != other[i].op || one[i].phases != other[i].phases ||
		    one[i].handle != other[i].handle || one[i].calls_back != other[i].calls_back)
			return false;
	}
	return true;
}

/* A replay repeats the arguments of its graph's first one. Replays in a row become one graph. */
static void end_replay(struct transcript *transcript)
{
	struct calls *calls = &transcript->calls;
	struct stretch *captured = &transcript->uses[transcript->capture].captured;
	struct stretch replay = { transcript->replay_first,
				  calls->count - transcript->replay_first };

	if (!transcript->capture)
		return;
	transcript->capture = 0;

	struct calls_step *steps = &calls->steps[replay.first];

	if (captured->length != replay.length ||
	    !same_launches(&calls->steps[captured->first], steps, replay.length)) {
		*captured = replay;
		return;
	}

	uint32_t captured_end = captured->first + captured->length;
	bool follows_itself = replay.first == captured_end || steps[-1].repeats == captured_end;

	for (uint32_t i = 0; i < replay.length; i++) {
		if (follows_itself)
			(steps - replay.length)[i].replays++;
		else
			steps[i].repeats = captured->first + i + 1;
	}
	if (follows_itself) {
		calls->count -= replay.length;
		calls->graphs--;
	}
}

static void start_again(struct transcript *transcript)
{
	uint32_t names = transcript->names;

	calls__release(&transcript->calls);
	memset(transcript, 0, sizeof(*transcript) + names * sizeof(struct name_use));
	transcript->names = names;
}

/*
 * The model begins with a fresh group. While banks alternate as they should, a group is as good as
 * fresh after an even number of calls.
 */
static bool can_start_at(const struct recorded_launch *launch)
{
	return launch->call % 2 == 1 && (!launch->capture || launch->begins_replay);
}

static int add_call(struct transcript *transcript, struct recorded_launch launch)
{
	if (launch.call != transcript->last_call + 1 && transcript->calls.count)
		start_again(transcript);
	if (!transcript->calls.count && !can_start_at(&launch))
		return 0;
	if (!transcript->calls.count)
		transcript->first_call = launch.call;
	transcript->last_call = launch.call;

	/* A send whose completion was not recorded has ended by now. */
	int err = complete(transcript, launch.step.handle);

	if (!err && (launch.capture != transcript->capture || launch.begins_replay ||
		     launch.after_barrier)) {
		end_replay(transcript);
		if (launch.after_barrier && transcript->calls.count)
			err = append(transcript, (struct calls_step){ .barrier = true });
		transcript->capture = launch.capture;
		transcript->replay_first = transcript->calls.count;
	}
	if (launch.step.phases == PROTOCOL_SEND)
		transcript->uses[launch.step.handle].pending = launch.step;
	return err ? err : append(transcript, launch.step);
}

int transcript__add(struct transcript *transcript, struct recorded_launch launch)
{
	if (launch.step.phases & PROTOCOL_SEND)
		return add_call(transcript, launch);
	if (!launch.capture)
		end_replay(transcript);
	return complete(transcript, launch.step.handle);
}

int64_t transcript__finish(struct transcript *transcript, struct calls *calls)
{
	int64_t result = (int64_t)transcript->first_call;

	end_replay(transcript);
	for (uint32_t handle = 0; handle < transcript->names; handle++) {
		if (complete(transcript, handle))
			result = -ENOMEM;
	}
	*calls = transcript->calls;
	free(transcript);
	return result;
}
