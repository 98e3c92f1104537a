/* What a simulated rank records, and leaves out, as it makes the machine's moves. */
#include "repro/model/sim/group.h"

#include <sys/param.h>

#define ENQUEUE_NS (4 * NS_PER_US)
#define PROXY_STEP_NS (3 * NS_PER_US)

static uint32_t next_rank(const struct sim_group *group, uint32_t rank)
{
	return (rank + 1) % group->machine.ranks;
}

static void mask_peer(struct sim_rank *member, uint32_t peer, uint64_t time)
{
	member->masked[peer] = member->has_masked = true;
	rank_trace__masked(&member->trace, peer, time);
}

static void begin_task(struct sim_group *group, uint32_t rank, uint64_t time)
{
	const struct task *task = machine__task(&group->machine, rank);
	struct sim_rank *member = &group->ranks[rank];

	member->trace.posted = false;
	if (task->closes_only || (!task->sends && !task->receives))
		return;
	member->wrong_peers = 0;
	rank_trace__enqueue(&member->trace, task, sim_group__tokens(group, rank, task),
			    time - ENQUEUE_NS);
	rank_trace__start(&member->trace, time);
	group->result.calls = MAX(group->result.calls, member->trace.frame.call);
	if (sabotage__strikes(&group->sabotage, INJECT_MASK, rank, task))
		mask_peer(member, next_rank(group, rank), time);
}

static void finish_task(struct sim_group *group, uint32_t rank, uint64_t time)
{
	const struct task *task = machine__task(&group->machine, rank);
	struct sim_rank *member = &group->ranks[rank];
	uint64_t elements_per_peer = (uint64_t)MAX(group->opts.tokens, 1) * group->opts.hidden;

	if (task->launch.step.barrier)
		rank_trace__event(&member->trace,
				  (struct eptrace_host_event){ .kind = EPTRACE_HOST_BARRIER },
				  time);
	if (task->opens_only || (!task->sends && !task->receives))
		return;
	rank_trace__end(&member->trace, time);
	if (!task->receives)
		return;

	struct eptrace_host_event check = {
		.kind = EPTRACE_OUTPUT_CHECK,
		.call = member->trace.frame.call,
		.handle = task->launch.step.handle + 1,
		.body.output = { group->machine.ranks * elements_per_peer,
				 MIN(member->wrong_peers, group->machine.ranks) *
					 elements_per_peer },
	};

	rank_trace__event(&member->trace, check, time);
	group->result.wrong_calls += member->wrong_peers != 0;
}

/* With a proxy, a kernel's signals count as sent once it has posted them. */
static void post_signals(struct sim_group *group, uint32_t rank)
{
	const struct task *task = machine__task(&group->machine, rank);
	struct sim_rank *member = &group->ranks[rank];
	uint64_t time = group->timeline.clocks[rank].now + 1;

	if (!group->machine.proxy || member->trace.posted)
		return;
	member->trace.posted = true;
	for (uint32_t peer = 0; task->sends && peer < group->machine.ranks; peer++) {
		if (!member->masked[peer])
			rank_trace__sent(&member->trace, peer, time);
	}
	/* Its own signal has no way to go, and so no moves. */
	if (task->receives) {
		uint32_t own = machine__word(
			&group->machine, machine__tasks(&group->machine, rank) + task->send_task,
			rank, rank);

		rank_trace__got(&member->trace, rank,
				group->opts.job.high_throughput ? task->launch.plan.tag : own,
				time + 1);
	}
}

/* The number that the rank's own ring gives to a call. */
static uint64_t own_number(const struct sim_group *group, uint32_t rank, const struct task *task)
{
	const struct injection *injection = &group->opts.injection;
	bool skips = injection->kind == INJECT_SKIP_CALL && injection->rank == rank;

	return task->launch.number - (skips && task->launch.number > injection->call);
}

/* A lost signal has made the first `steps` of its three. */
static void record_proxy(struct sim_group *group, struct move move, uint32_t steps, uint64_t time)
{
	const struct task *task = machine__task_of(&group->machine, move);
	struct eptrace_host_event event = {
		.call = own_number(group, move.rank, task),
		.body.proxy = { .slot = task->launch.plan.first_slot + move.rank,
				.value = machine__word(&group->machine, task, move.rank,
						       move.peer) },
	};

	for (uint32_t step = 0; step < steps; step++) {
		bool delivers = EPTRACE_PROXY_TAKEN + step == EPTRACE_PROXY_DELIVERED;

		event.kind = EPTRACE_PROXY_TAKEN + step;
		event.body.proxy.peer = delivers ? move.rank : move.peer;
		rank_trace__event(&group->ranks[delivers ? move.peer : move.rank].trace, event,
				  time - (2 - step) * PROXY_STEP_NS);
	}
}

static void signal_peer(struct sim_group *group, struct move move, uint64_t time)
{
	const struct task *task = machine__task_of(&group->machine, move);
	bool lost = move.peer == next_rank(group, move.rank) &&
		    sabotage__strikes(&group->sabotage, INJECT_DROP_SIGNAL, move.rank, task);

	if (group->machine.proxy)
		record_proxy(group, move, lost ? group->opts.seed % 3 : 3, time);
	else
		rank_trace__sent(&group->ranks[move.rank].trace, move.peer, time);
	if (lost)
		machine__omit(&group->machine, move);
	else
		machine__make(&group->machine, move);
}

/* Harm that the machine cannot see, since it knows no sizes. */
static bool rows_are_misplaced(const struct sim_group *group, struct move move)
{
	const struct injection *injection = &group->opts.injection;
	const struct task *task = machine__task(&group->machine, move.rank);

	if (injection->kind == INJECT_CONFIG)
		return (move.rank == injection->rank) != (move.peer == injection->rank);
	return injection->kind == INJECT_OVERFLOW && move.peer == injection->rank &&
	       task->launch.number == injection->call &&
	       (move.rank == move.peer || move.rank == next_rank(group, move.peer));
}

static void exchange(struct sim_group *group, struct move move, uint64_t time)
{
	struct sim_rank *member = &group->ranks[move.rank];

	if (move.action == ACTION_READ)
		rank_trace__read(&member->trace, move.peer, time);

	struct outcome outcome = machine__make(&group->machine, move);

	if (move.action == ACTION_CLEAN && !group->machine.rank_states[move.rank].cleans_left)
		rank_trace__cleaned(&member->trace, time);
	if (move.action == ACTION_POLL)
		rank_trace__got(&member->trace, move.peer, outcome.word, time);
	if ((outcome.faults & FAULT_BIT(FAULT_WRONG_DATA)) ||
	    (move.action == ACTION_READ && rows_are_misplaced(group, move)))
		member->wrong_peers++;
}

void sim_group__make(struct sim_group *group, struct move move)
{
	struct machine *machine = &group->machine;
	struct sim_rank *member = &group->ranks[move.rank];
	bool of_current_task = machine__task_of(machine, move) == machine__task(machine, move.rank);

	if (move.action >= ACTION_SIGNAL && of_current_task)
		post_signals(group, move.rank);
	if (move.action > ACTION_CLEAN && move.action < ACTION_FINISH && of_current_task &&
	    member->masked[move.peer]) {
		member->wrong_peers += move.action == ACTION_READ;
		machine__omit(machine, move);
		return;
	}

	uint64_t time = timeline__time_move(&group->timeline, machine, move);

	switch (move.action) {
	case ACTION_BEGIN:
		begin_task(group, move.rank, time);
		machine__make(machine, move);
		break;
	case ACTION_FINISH:
		finish_task(group, move.rank, time);
		machine__make(machine, move);
		break;
	case ACTION_SIGNAL:
		signal_peer(group, move, time);
		break;
	default:
		exchange(group, move, time);
	}
}

bool sim_group__time_out(struct sim_group *group, uint32_t rank, uint64_t not_before)
{
	struct sim_rank *member = &group->ranks[rank];
	uint64_t since = group->timeline.clocks[rank].now;
	uint64_t time = MAX(since + group->opts.timeout_ms * NS_PER_MS, not_before);
	bool waited = false;

	for (uint32_t peer = 0; peer < group->machine.ranks; peer++) {
		if (!machine__awaits(&group->machine, rank, peer))
			continue;
		post_signals(group, rank);
		rank_trace__timed_out(&member->trace, peer, since, time);
		if (group->opts.masking)
			mask_peer(member, peer, time);
		waited = true;
	}
	if (waited) {
		member->timed_out = !group->opts.masking;
		timeline__wait_until(&group->timeline, rank, time);
	}
	return waited;
}
