#include "repro/model/sim/sabotage.h"

static uint32_t task_that_sends(const struct program *program, uint64_t call)
{
	uint32_t index = 0;

	while (index < program->count && program->tasks[index].launch.number != call)
		index++;
	return index;
}

static void change_tasks(struct sabotage *sabotage)
{
	struct task *tasks = sabotage->program.tasks;
	struct task *task = &tasks[sabotage->task];
	uint32_t before = task_that_sends(&sabotage->program, sabotage->injection.call - 1);

	switch (sabotage->injection.kind) {
	case INJECT_SKIP_CLEAN:
		task->cleans = false;
		/* Where a reset stands in for the next call's clean, that is the one to skip. */
		tasks[tasks[before].receive_task].launch.plan.reset_after_poll = false;
		break;
	case INJECT_LATE_CLEAN:
		task->clean_before_signal = false;
		break;
	case INJECT_NO_SYNC:
		tasks[task->receive_task].poll_before_read = false;
		break;
	default:
		break;
	}
}

int sabotage__init(struct sabotage *sabotage, struct machine *machine, struct injection injection,
		   const struct payload_shape *shape)
{
	*sabotage = (struct sabotage){ .injection = injection };
	if (injection.kind == INJECT_NONE)
		return 0;

	int err = program__build(&sabotage->program, &machine->program->job, shape,
				 injection.kind == INJECT_SKIP_CALL ? injection.call : 0);

	if (err)
		return err;
	sabotage->task = task_that_sends(&sabotage->program, injection.call);
	/* Of high throughput's two barriers, the closing one goes with the payload. */
	if (injection.kind == INJECT_DROP_SIGNAL || injection.kind == INJECT_BAD_ADDRESS)
		sabotage->task += sabotage->program.tasks[sabotage->task].opens_only;
	change_tasks(sabotage);
	machine->odd_program = &sabotage->program;
	machine->odd_rank = injection.rank;
	return 0;
}

void sabotage__add_wedge(struct sabotage *sabotage, const struct program *program)
{
	for (const struct task *task = program->tasks; task < program->tasks + program->count;
	     task++) {
		const struct task *next = &program->tasks[task->next_send];

		if (task->sends && next->sends &&
		    task->launch.plan.first_slot == next->launch.plan.first_slot) {
			sabotage->first_sharer = task;
			sabotage->second_sharer = next;
			return;
		}
	}
}

void sabotage__release(struct sabotage *sabotage)
{
	program__release(&sabotage->program);
}

bool sabotage__strikes(const struct sabotage *sabotage, enum injection_kind kind, uint32_t rank,
		       const struct task *task)
{
	return sabotage->injection.kind == kind && sabotage->injection.rank == rank &&
	       task == &sabotage->program.tasks[sabotage->task];
}

/*
 * The last rank leads. If it can pass the second call on the first one's signals, it signals a
 * third call into the bank that the others have yet to clean, and must not signal there again
 * before they time out. If it cannot, it overwrites the first call's signals before they are read.
 */
static enum hold wedge_hold(const struct sabotage *sabotage, const struct machine *machine,
			    struct move move)
{
	const struct program *program = machine->program;
	const struct task *first = sabotage->first_sharer;
	const struct task *second = sabotage->second_sharer;
	const struct task *third = &program->tasks[second->next_send];
	const struct task *task = &program->tasks[machine->rank_states[move.rank].task];
	bool leads = move.rank == machine->ranks - 1;

	if (move.action != ACTION_BEGIN && move.action != ACTION_POLL)
		return HOLD_NONE;

	bool passes_on_stale = second->cleans && program->job.protocol->accepts(
							 &second->launch.call, &second->launch.plan,
							 machine__word(machine, first, 0, 0));

	if (!passes_on_stale)
		return !leads && move.action == ACTION_POLL &&
				       task == &program->tasks[first->receive_task]
			       ? HOLD_UNTIL_QUIET
			       : HOLD_NONE;
	if (move.action != ACTION_BEGIN)
		return HOLD_NONE;
	if (!leads)
		return task == second ? HOLD_UNTIL_QUIET : HOLD_NONE;
	if (task > third && task->sends &&
	    task->launch.plan.first_slot == third->launch.plan.first_slot)
		return HOLD_UNTIL_TIMEOUT;
	return HOLD_NONE;
}

static enum hold culprit_hold(const struct sabotage *sabotage, uint32_t index, struct move move)
{
	const struct task *task = &sabotage->program.tasks[sabotage->task];
	bool in_call = index == sabotage->task;

	switch (sabotage->injection.kind) {
	case INJECT_STALL:
	case INJECT_KILL:
		return in_call ? HOLD_FOR_EVER : HOLD_NONE;
	case INJECT_BAD_ADDRESS:
		return in_call && move.action > ACTION_CLEAN ? HOLD_FOR_EVER : HOLD_NONE;
	case INJECT_LATE_CLEAN:
		return in_call && move.action == ACTION_CLEAN ? HOLD_UNTIL_QUIET : HOLD_NONE;
	case INJECT_HANDLE_STRIDE:
		return index == task->receive_task && move.action == ACTION_READ ? HOLD_UNTIL_QUIET
										 : HOLD_NONE;
	default:
		return HOLD_NONE;
	}
}

static enum hold peer_hold(const struct sabotage *sabotage, const struct machine *machine,
			   uint32_t index, struct move move)
{
	const struct task *tasks = sabotage->program.tasks;
	uint32_t next = tasks[sabotage->task].next_send;

	if (move.action != ACTION_BEGIN)
		return HOLD_NONE;
	switch (sabotage->injection.kind) {
	case INJECT_SKIP_CLEAN:
		if (index == next &&
		    machine->rank_states[sabotage->injection.rank].task <= tasks[next].receive_task)
			return HOLD_UNTIL_QUIET;
		return HOLD_NONE;
	case INJECT_NO_SYNC:
		return index == sabotage->task ? HOLD_UNTIL_QUIET : HOLD_NONE;
	default:
		return HOLD_NONE;
	}
}

enum hold sabotage__hold(const struct sabotage *sabotage, const struct machine *machine,
			 struct move move)
{
	uint32_t index =
		(uint32_t)(machine__task_of(machine, move) - machine__tasks(machine, move.rank));
	enum hold hold = sabotage->first_sharer ? wedge_hold(sabotage, machine, move) : HOLD_NONE;

	if (hold || sabotage->injection.kind == INJECT_NONE)
		return hold;
	if (move.rank == sabotage->injection.rank)
		return culprit_hold(sabotage, index, move);
	return peer_hold(sabotage, machine, index, move);
}
