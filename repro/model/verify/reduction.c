/*
 * A move concerns one pair of ranks, and only that pair's moves touch its memory. So it is enough
 * to ask how far the peer can get while the move is withheld, supposing that no third rank holds it
 * up.
 */
#include "repro/model/verify/reduction.h"

/* The furthest that a peer can get. */
struct horizon {
	bool unknown;
	uint32_t task; /* the first one that it cannot end */
	uint32_t end;  /* the first one in which it makes no move */
};

struct standoff {
	const struct machine *machine;
	uint32_t rank;
	uint32_t peer;
	uint32_t unsent_from; /* the rank's signals of this task and later ones cannot arrive */
};

static uint32_t signal_bank(const struct task *task)
{
	return task->launch.plan.first_slot / task->launch.call.ranks;
}

/* Whether the peer has yet to make a move for the rank in one of its tasks. */
static bool peer_has_yet_to(const struct standoff *standoff, enum action action, uint32_t index)
{
	const struct machine *machine = standoff->machine;

	return index > machine->rank_states[standoff->peer].task ||
	       !pair_state__did(machine__pair(machine, standoff->peer, standoff->rank), action);
}

static bool may_accept(const struct standoff *standoff, const struct task *task, uint32_t word)
{
	const struct machine *machine = standoff->machine;
	const struct protocol *protocol = machine->program->job.protocol;
	const struct task *tasks = machine->program->tasks;
	const struct pair_state *pair = machine__pair(machine, standoff->rank, standoff->peer);
	const struct launch *launch = &task->launch;
	uint32_t index = pair_state__did(pair, ACTION_SIGNAL) ? tasks[pair->channel].next_send
							      : pair->channel;

	for (; index < standoff->unsent_from; index = tasks[index].next_send) {
		if (signal_bank(&tasks[index]) != signal_bank(task))
			continue;
		/* Sums are not worked out. */
		if (launch->call.accumulating ||
		    protocol->accepts(
			    &launch->call, &launch->plan,
			    machine__word(machine, &tasks[index], standoff->rank, standoff->peer)))
			return true;
	}
	return protocol->accepts(&launch->call, &launch->plan, word);
}

static struct horizon find_horizon(const struct standoff *standoff)
{
	const struct machine *machine = standoff->machine;
	uint32_t first = machine->rank_states[standoff->peer].task;
	uint32_t words[PROTOCOL_BANKS];

	for (uint32_t bank = 0; bank < PROTOCOL_BANKS; bank++)
		words[bank] = machine__slot(machine, standoff->peer,
					    bank * machine->ranks + standoff->rank)
				      ->word;
	for (uint32_t index = first; index < first + REDUCTION_LOOKAHEAD; index++) {
		const struct task *task = &machine->program->tasks[index];

		if (index == machine->program->count || task->stops_with)
			return (struct horizon){ .task = index, .end = index };
		if (task->cleans && peer_has_yet_to(standoff, ACTION_CLEAN, index))
			words[task->launch.plan.clean_bank] = 0;
		if (!task->receives)
			continue;
		if (peer_has_yet_to(standoff, ACTION_POLL, index) &&
		    !may_accept(standoff, task, words[signal_bank(task)]))
			return (struct horizon){ .task = index, .end = index + 1 };
		if (task->launch.plan.reset_after_poll &&
		    peer_has_yet_to(standoff, ACTION_RESET, index))
			words[signal_bank(task)] = 0;
	}
	return (struct horizon){ .unknown = true };
}

/* Whether, in one of its tasks, the peer can touch what the rank's write or signal goes to. */
static bool peer_meets_send(const struct standoff *standoff, enum action action,
			    const struct task *sent, uint32_t index, bool passes_poll)
{
	const struct task *task = &standoff->machine->program->tasks[index];

	if (action == ACTION_WRITE)
		return task->receives && (passes_poll || !task->poll_before_read) &&
		       peer_has_yet_to(standoff, ACTION_READ, index) &&
		       payload__overlaps(&sent->payload, &task->payload);
	if (task->cleans && task->launch.plan.clean_bank == signal_bank(sent) &&
	    peer_has_yet_to(standoff, ACTION_CLEAN, index))
		return true;
	return task->receives && passes_poll && signal_bank(task) == signal_bank(sent) &&
	       peer_has_yet_to(standoff,
			       task->launch.plan.reset_after_poll ? ACTION_RESET : ACTION_POLL,
			       index);
}

static bool send_is_independent(struct move move, const struct machine *machine)
{
	const struct task *sent = machine__task_of(machine, move);
	bool signal_may_pass = move.action == ACTION_WRITE && !sent->payload_before_signal;
	struct standoff standoff = {
		machine,
		move.rank,
		move.peer,
		machine__pair(machine, move.rank, move.peer)->channel + signal_may_pass,
	};
	struct horizon horizon = find_horizon(&standoff);

	if (horizon.unknown)
		return false;
	for (uint32_t index = machine->rank_states[move.peer].task; index < horizon.end; index++) {
		if (peer_meets_send(&standoff, move.action, sent, index, index < horizon.task))
			return false;
	}
	return true;
}

/* For a clean, poll, reset or read: whether one of the peer's sends can land there first. */
static bool local_move_is_independent(struct move move, const struct machine *machine)
{
	const struct task *tasks = machine->program->tasks;
	const struct task *task = machine__task(machine, move.rank);
	const struct pair_state *incoming = machine__pair(machine, move.peer, move.rank);
	bool holds_signal = move.action == ACTION_CLEAN && task->clean_before_signal;
	uint32_t bank =
		move.action == ACTION_CLEAN ? task->launch.plan.clean_bank : signal_bank(task);
	enum action rival = move.action == ACTION_READ ? ACTION_WRITE : ACTION_SIGNAL;
	struct standoff standoff = {
		machine,
		move.rank,
		move.peer,
		machine->rank_states[move.rank].task + !holds_signal,
	};
	struct horizon horizon = find_horizon(&standoff);
	uint32_t index = pair_state__did(incoming, rival) ? tasks[incoming->channel].next_send
							  : incoming->channel;

	if (horizon.unknown)
		return false;
	for (; index < horizon.end; index = tasks[index].next_send) {
		if (rival == ACTION_WRITE ? payload__overlaps(&tasks[index].payload, &task->payload)
					  : signal_bank(&tasks[index]) == bank)
			return false;
	}
	return true;
}

/* A rank's moves on itself are in a fixed order, but for its clean and its signal. */
static bool own_move_is_independent(struct move move, const struct machine *machine)
{
	const struct task *task = machine__task(machine, move.rank);

	if (move.action == ACTION_WRITE || move.action == ACTION_READ)
		return true;
	if (!machine->program->paired_slots)
		return false;
	if (move.action != ACTION_CLEAN && move.action != ACTION_SIGNAL)
		return true;
	return !task->cleans || task->clean_before_signal ||
	       task->launch.plan.clean_bank != signal_bank(task);
}

bool move__is_independent(struct move move, const struct machine *machine)
{
	if (move.action == ACTION_BEGIN || move.action == ACTION_FINISH)
		return true;
	if (move.rank == move.peer)
		return own_move_is_independent(move, machine);
	if (!machine->program->paired_slots)
		return false;
	if (action__is_send(move.action))
		return send_is_independent(move, machine);
	return local_move_is_independent(move, machine);
}

bool rank__may_be_outrun(uint32_t rank, const struct machine *machine, uint64_t lead)
{
	struct standoff standoff = { machine, rank, 0, machine->rank_states[rank].task + 1 };
	uint64_t furthest = machine__task(machine, rank)->calls_made + lead;

	if (!machine->program->paired_slots)
		return true;
	for (; standoff.peer < machine->ranks; standoff.peer++) {
		if (standoff.peer == rank)
			continue;

		struct horizon horizon = find_horizon(&standoff);

		if (horizon.unknown || machine->program->tasks[horizon.task].calls_made > furthest)
			return true;
	}
	return false;
}
