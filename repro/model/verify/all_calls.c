#include "repro/model/verify/all_calls.h"

/* A choice is a call: its op, whether it is split, and above those its handle. */
enum { CHOICE_COMBINE = 1, CHOICE_SPLIT = 2, CHOICES_PER_HANDLE = 4 };

static bool may_follow(const struct all_calls *all, uint32_t position, uint8_t choice)
{
	uint32_t handle = choice / CHOICES_PER_HANDLE;
	uint32_t in_use = 0;

	for (uint32_t i = 0; i < position; i++)
		in_use += all->choices[i] / CHOICES_PER_HANDLE == in_use;
	if ((choice & CHOICE_SPLIT) && !all->split)
		return false;
	return handle < in_use || (handle == in_use && !(choice & CHOICE_COMBINE));
}

/* Counts like an odometer. Choice 0, which is dA, may stand anywhere. */
bool all_calls__next(struct all_calls *all)
{
	for (uint32_t position = all->length; position--;) {
		while (++all->choices[position] < all->handles * CHOICES_PER_HANDLE) {
			if (may_follow(all, position, all->choices[position]))
				return true;
		}
		all->choices[position] = 0;
	}
	return ++all->length <= all->max_length;
}

int all_calls__current(const struct all_calls *all, struct calls *calls)
{
	int err = 0;

	*calls = (struct calls){ 0 };
	for (uint32_t i = 0; i < all->length && !err; i++) {
		uint8_t choice = all->choices[i];
		struct calls_step step = {
			.op = choice & CHOICE_COMBINE ? PROTOCOL_COMBINE : PROTOCOL_DISPATCH,
			.phases = choice & CHOICE_SPLIT ? PROTOCOL_SEND : PROTOCOL_BOTH_PHASES,
			.handle = choice / CHOICES_PER_HANDLE,
			.graph = all->graph,
			.replays = all->graph ? 2 : 0,
		};

		err = calls__append(calls, step);
		step.phases = PROTOCOL_RECV;
		if (!err && (choice & CHOICE_SPLIT))
			err = calls__append(calls, step);
	}
	if (err)
		calls__release(calls);
	return err;
}
