#include "repro/model/machine.h"

#include <errno.h>
#include <stdlib.h>

#define SEND_BITS (1U << ACTION_WRITE | 1U << ACTION_SIGNAL)

int machine__init(struct machine *machine)
{
	size_t ranks = machine->program->job.ranks;
	size_t pair_bytes = sizeof(struct pair_state) + PROTOCOL_BANKS * sizeof(struct slot);

	machine->ranks = (uint32_t)ranks;
	machine->proxy = machine->program->job.transport == JOB_PROXY;
	machine->word_count =
		ranks * (sizeof(struct rank_state) + ranks * pair_bytes) / sizeof(uint32_t);
	machine->words = calloc(machine->word_count, sizeof(uint32_t));
	if (!machine->words)
		return -ENOMEM;
	machine->rank_states = (struct rank_state *)machine->words;
	machine->pairs = (struct pair_state *)(machine->rank_states + ranks);
	machine->slots = (struct slot *)(machine->pairs + ranks * ranks);
	for (uint32_t rank = 0; rank < ranks; rank++) {
		const struct task *first = machine__tasks(machine, rank);

		for (uint32_t peer = 0; peer < ranks; peer++) {
			if (machine__has_channel(machine, rank, peer))
				machine__pair(machine, rank, peer)->channel =
					first->sends ? 0 : first->next_send;
		}
	}
	return 0;
}

void machine__release(struct machine *machine)
{
	free(machine->words);
	machine->words = NULL;
}

/* ---- Which moves are possible ---- */

static bool all_arrived(const struct machine *machine, uint32_t barrier)
{
	for (uint32_t rank = 0; rank < machine->ranks; rank++) {
		const struct rank_state *state = &machine->rank_states[rank];

		if (state->task < barrier ||
		    (state->task == barrier && state->stage != RANK_IN_TASK))
			return false;
	}
	return true;
}

static bool can_send(const struct machine *machine, struct move move)
{
	const struct rank_state *state = &machine->rank_states[move.rank];
	const struct pair_state *pair = machine__pair(machine, move.rank, move.peer);
	bool current = pair->channel == state->task;

	if (pair->channel > state->task || (current && state->stage != RANK_IN_TASK) ||
	    pair_state__did(pair, move.action) ||
	    !machine__has_channel(machine, move.rank, move.peer))
		return false;
	if (move.action == ACTION_WRITE)
		return true;

	const struct task *task = machine__task_of(machine, move);

	if (task->payload_before_signal && !pair_state__did(pair, ACTION_WRITE))
		return false;
	return !(task->clean_before_signal && current && state->cleans_left);
}

static bool is_due_to_receive(const struct machine *machine, struct move move)
{
	const struct rank_state *state = &machine->rank_states[move.rank];

	return state->stage == RANK_IN_TASK && !state->cleans_left && !state->sends_left &&
	       machine__task(machine, move.rank)->receives &&
	       machine__has_channel(machine, move.rank, move.peer) &&
	       !pair_state__did(machine__pair(machine, move.rank, move.peer), move.action);
}

static struct slot *polled_slot(const struct machine *machine, struct move move)
{
	return machine__slot(machine, move.rank,
			     machine__task(machine, move.rank)->launch.plan.first_slot + move.peer);
}

static bool can_receive(const struct machine *machine, struct move move)
{
	if (!is_due_to_receive(machine, move))
		return false;

	const struct task *task = machine__task(machine, move.rank);
	const struct launch *launch = &task->launch;
	bool polled = pair_state__did(machine__pair(machine, move.rank, move.peer), ACTION_POLL);

	if (move.action == ACTION_POLL)
		return machine->program->job.protocol->accepts(&launch->call, &launch->plan,
							       polled_slot(machine, move)->word);
	if (move.action == ACTION_RESET)
		return polled && launch->plan.reset_after_poll;
	/* A dispatch unpacks one source at a time; a combine sums over all of them. */
	return !task->poll_before_read ||
	       (launch->call.op == PROTOCOL_DISPATCH ? polled
						     : !machine->rank_states[move.rank].polls_left);
}

bool machine__awaits(const struct machine *machine, uint32_t rank, uint32_t peer)
{
	return is_due_to_receive(machine, (struct move){ rank, peer, ACTION_POLL });
}

bool machine__can(const struct machine *machine, struct move move)
{
	const struct rank_state *state = &machine->rank_states[move.rank];

	switch (move.action) {
	case ACTION_BEGIN:
		return state->stage == RANK_BETWEEN_TASKS && state->task < machine->program->count;
	case ACTION_CLEAN:
		return state->cleans_left &&
		       !pair_state__did(machine__pair(machine, move.rank, move.peer), ACTION_CLEAN);
	case ACTION_WRITE:
	case ACTION_SIGNAL:
		return can_send(machine, move);
	case ACTION_FINISH:
		return state->stage == RANK_IN_TASK && !state->moves_left &&
		       (!machine__task(machine, move.rank)->launch.step.barrier ||
			all_arrived(machine, state->task));
	default:
		return can_receive(machine, move);
	}
}

unsigned machine__final_faults(const struct machine *machine)
{
	unsigned faults = 0;

	for (uint32_t rank = 0; rank < machine->ranks; rank++) {
		/* That the others then wait is no fault of its own. */
		if (machine->rank_states[rank].stage == RANK_STOPPED)
			return 0;
		if (machine->rank_states[rank].task < machine->program->count)
			faults = FAULT_BIT(FAULT_HANG);
	}
	return faults;
}

/* ---- Progress ---- */

static unsigned begin_task(struct machine *machine, uint32_t rank)
{
	struct rank_state *state = &machine->rank_states[rank];
	const struct task *task = machine__task(machine, rank);
	uint32_t peers = machine->ranks - !machine__has_channel(machine, rank, rank);

	if (task->stops_with) {
		state->stage = RANK_STOPPED;
		return task->stops_with;
	}
	state->stage = RANK_IN_TASK;
	state->cleans_left = task->cleans ? machine->ranks : 0;
	/* A rank only posts to its proxy, and does not wait for the delivery. */
	state->sends_left = task->sends && !machine->proxy ? 2 * peers : 0;
	state->polls_left = task->receives ? peers : 0;
	state->moves_left = state->cleans_left + state->sends_left +
			    state->polls_left * (task->launch.plan.reset_after_poll ? 3 : 2);
	return 0;
}

/* Which closed call left a word makes no difference, and forgetting it merges states. */
static void forget_closed_calls(const struct machine *machine, uint32_t owner, struct slot *slot)
{
	uint32_t oldest_open = machine__task(machine, owner)->oldest_open;

	if (slot->oldest <= oldest_open)
		slot->oldest = 0;
	if (slot->newest <= oldest_open)
		slot->newest = 0;
}

static void finish_task(struct machine *machine, uint32_t rank)
{
	machine->rank_states[rank].stage = RANK_BETWEEN_TASKS;
	machine->rank_states[rank].task++;
	for (uint32_t peer = 0; peer < machine->ranks; peer++)
		machine__pair(machine, rank, peer)->done &= SEND_BITS;
	for (uint32_t index = 0; index < PROTOCOL_BANKS * machine->ranks; index++)
		forget_closed_calls(machine, rank, machine__slot(machine, rank, index));
}

void machine__omit(struct machine *machine, struct move move)
{
	struct rank_state *state = &machine->rank_states[move.rank];
	struct pair_state *pair = machine__pair(machine, move.rank, move.peer);
	bool sends = action__is_send(move.action);

	pair->done |= 1U << move.action;
	if ((pair->done & SEND_BITS) == SEND_BITS) {
		pair->channel = machine__task_of(machine, move)->next_send;
		pair->done &= ~SEND_BITS;
	}
	if (sends && machine->proxy)
		return;
	state->moves_left--;
	state->cleans_left -= move.action == ACTION_CLEAN;
	state->sends_left -= sends;
	state->polls_left -= move.action == ACTION_POLL;
}

/* ---- Memory ---- */

/* The task whose signal in the slot its owner has yet to poll, or NULL. */
static const struct task *unread_signal(const struct machine *machine, uint32_t owner,
					const struct slot *slot)
{
	uint32_t index = (uint32_t)(slot - machine__slot(machine, owner, 0));
	uint32_t now = machine->rank_states[owner].task;
	const uint32_t signals[] = { slot->oldest, slot->newest };

	for (size_t i = 0; i < 2; i++) {
		if (!signals[i])
			continue;

		const struct task *task = &machine->program->tasks[signals[i] - 1];
		uint32_t sender = (index - task->launch.plan.first_slot) % machine->ranks;

		if (task->receive_task > now ||
		    (task->receive_task == now &&
		     !pair_state__did(machine__pair(machine, owner, sender), ACTION_POLL)))
			return task;
	}
	return NULL;
}

static struct outcome zero_slot(struct machine *machine, uint32_t owner, struct slot *slot)
{
	struct outcome outcome = { .other = unread_signal(machine, owner, slot) };

	outcome.faults = outcome.other ? FAULT_BIT(FAULT_WIPED) : 0;
	*slot = (struct slot){ 0 };
	return outcome;
}

static uint32_t tokens(const struct machine *machine, const struct task *task, uint32_t rank,
		       uint32_t peer)
{
	return machine->tokens ? machine->tokens(machine->context, task, rank, peer) : task->tokens;
}

uint32_t machine__word(const struct machine *machine, const struct task *task, uint32_t rank,
		       uint32_t peer)
{
	return machine->program->job.protocol->encode(&task->launch.call, &task->launch.plan,
						      tokens(machine, task, rank, peer));
}

static struct outcome signal_peer(struct machine *machine, struct move move)
{
	const struct task *task = machine__task_of(machine, move);
	uint32_t id = machine__pair(machine, move.rank, move.peer)->channel + 1;
	struct slot *slot =
		machine__slot(machine, move.peer, task->launch.plan.first_slot + move.rank);
	struct outcome outcome = {
		.word = machine__word(machine, task, move.rank, move.peer),
		.other = unread_signal(machine, move.peer, slot),
	};

	outcome.faults = outcome.other ? FAULT_BIT(FAULT_OVERWRITTEN) : 0;
	if (task->launch.call.accumulating && slot->word) {
		slot->word += outcome.word;
		slot->oldest = id < slot->oldest ? id : slot->oldest;
		slot->newest = id > slot->newest ? id : slot->newest;
	} else {
		*slot = (struct slot){ outcome.word, id, id };
	}
	forget_closed_calls(machine, move.peer, slot);
	return outcome;
}

static struct outcome accept_signal(const struct machine *machine, struct move move)
{
	const struct task *task = machine__task(machine, move.rank);
	const struct task *sent = &machine__tasks(machine, move.peer)[task->send_task];
	const struct slot *slot = polled_slot(machine, move);
	struct outcome outcome = { .word = slot->word };
	uint32_t own = task->send_task + 1;

	if (slot->oldest < own)
		outcome.faults |= FAULT_BIT(FAULT_STALE);
	if (slot->newest > own) {
		outcome.faults |= FAULT_BIT(FAULT_EARLY);
		outcome.other = &machine->program->tasks[slot->newest - 1];
	}
	if (!outcome.faults && task->launch.call.op == PROTOCOL_DISPATCH &&
	    machine->program->job.protocol->count(&task->launch.call, slot->word) !=
		    (int32_t)tokens(machine, sent, move.peer, move.rank))
		outcome.faults = FAULT_BIT(FAULT_WRONG_DATA);
	return outcome;
}

/* Payload needs no state of its own: what a peer has written follows from its channel. */
static struct outcome read_payload(const struct machine *machine, struct move move)
{
	const struct task *task = machine__task(machine, move.rank);
	const struct task *tasks = machine__tasks(machine, move.peer);
	const struct pair_state *pair = machine__pair(machine, move.peer, move.rank);
	uint32_t unwritten = pair->channel + pair_state__did(pair, ACTION_WRITE);
	const struct task *sent = &tasks[task->send_task];
	struct outcome wrong = { .faults = FAULT_BIT(FAULT_WRONG_DATA) };

	if (task->send_task >= unwritten || !sent->sends ||
	    sent->payload.bank != task->payload.bank)
		return wrong;
	for (uint32_t later = sent->next_send; later < unwritten; later = tasks[later].next_send) {
		if (payload__overlaps(&tasks[later].payload, &task->payload)) {
			wrong.other = &tasks[later];
			return wrong;
		}
	}
	return (struct outcome){ 0 };
}

struct outcome machine__make(struct machine *machine, struct move move)
{
	const struct protocol_plan *plan = &machine__task(machine, move.rank)->launch.plan;
	struct outcome outcome = { 0 };

	switch (move.action) {
	case ACTION_BEGIN:
		outcome.faults = begin_task(machine, move.rank);
		return outcome;
	case ACTION_FINISH:
		finish_task(machine, move.rank);
		return outcome;
	case ACTION_CLEAN:
		outcome = zero_slot(machine, move.rank,
				    machine__slot(machine, move.rank,
						  plan->clean_bank * machine->ranks + move.peer));
		break;
	case ACTION_SIGNAL:
		outcome = signal_peer(machine, move);
		break;
	case ACTION_POLL:
		outcome = accept_signal(machine, move);
		break;
	case ACTION_RESET:
		outcome = zero_slot(machine, move.rank, polled_slot(machine, move));
		break;
	case ACTION_READ:
		outcome = read_payload(machine, move);
		break;
	default:
		break;
	}
	machine__omit(machine, move);
	return outcome;
}
