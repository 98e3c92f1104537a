#include "repro/model/verify/loop.h"

#include "repro/model/verify/reduction.h"

static bool is_past(const struct machine *machine, uint32_t task)
{
	size_t pairs = (size_t)machine->ranks * machine->ranks;

	for (uint32_t rank = 0; rank < machine->ranks; rank++) {
		/* A slot names no task before its owner's oldest open one. */
		if (machine__task(machine, rank)->oldest_open < task)
			return false;
	}
	for (size_t i = 0; i < pairs; i++) {
		if (machine__has_channel(machine, i / machine->ranks, i % machine->ranks) &&
		    machine->pairs[i].channel < task)
			return false;
	}
	return true;
}

bool loop__fold(struct machine *machine)
{
	size_t pairs = (size_t)machine->ranks * machine->ranks;
	uint32_t period = machine->program->period;

	if (!period || !is_past(machine, machine->program->loop_start + period))
		return false;
	for (uint32_t rank = 0; rank < machine->ranks; rank++)
		machine->rank_states[rank].task -= period;
	for (size_t i = 0; i < pairs; i++)
		machine->pairs[i].channel -= machine->pairs[i].channel ? period : 0;
	for (struct slot *slot = machine->slots; slot < machine->slots + PROTOCOL_BANKS * pairs;
	     slot++) {
		slot->oldest -= slot->oldest ? period : 0;
		slot->newest -= slot->newest ? period : 0;
	}
	return true;
}

bool loop__has_run_out(const struct machine *machine)
{
	for (uint32_t rank = 0; rank < machine->ranks; rank++) {
		if (machine->rank_states[rank].task + 2 * REDUCTION_LOOKAHEAD >
		    machine->program->count)
			return true;
	}
	return false;
}
