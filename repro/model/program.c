#include "repro/model/program.h"

#include "repro/model/barriers.h"
#include "repro/model/fault.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Enough for a 15-bit tag to wrap. */
#define LONGEST_PERIOD_TASKS 300000U
/* Room for ranks to run ahead of each other at the end of a loop's period. */
#define LOOP_SLACK_TASKS 64U

static uint64_t tasks_per_iteration(const struct calls *calls)
{
	uint64_t tasks = 0;

	for (uint32_t i = 0; i < calls->count; i++)
		tasks += calls->steps[i].graph ? calls->steps[i].replays : 1;
	return tasks;
}

static bool survives_encoding(const struct protocol *protocol, const struct launch *launch,
			      uint32_t tokens)
{
	uint32_t word = protocol->encode(&launch->call, &launch->plan, tokens);

	return protocol->accepts(&launch->call, &launch->plan, word) &&
	       protocol->count(&launch->call, word) == (int32_t)tokens;
}

/* A count that the protocol gets wrong, if there is one, and else a small one that varies. */
static uint32_t choose_tokens(const struct protocol *protocol, const struct launch *launch)
{
	uint32_t most = protocol->rules().max_count;

	if (launch->call.op == PROTOCOL_COMBINE)
		return 0;
	if (!survives_encoding(protocol, launch, 0))
		return 0;
	if (!survives_encoding(protocol, launch, most))
		return most;
	return most < 4 ? most : 1 + launch->step_index % 4;
}

static bool plan_is_in_bounds(const struct launch *launch)
{
	const struct protocol_plan *plan = &launch->plan;

	return plan->first_slot <= (PROTOCOL_BANKS - 1) * launch->call.ranks &&
	       plan->payload_bank < PROTOCOL_BANKS &&
	       (plan->clean_bank < PROTOCOL_BANKS || plan->clean_bank == PROTOCOL_NO_BANK);
}

static void describe(struct task *task, const struct launches *launches,
		     const struct payload_shape *shape)
{
	const struct protocol *protocol = launches->job->protocol;
	const struct launch *launch = &task->launch;
	struct protocol_rules rules = protocol->rules();

	task->calls_made = launches->cursor.calls_made;
	task->sends = launch->call.phases & PROTOCOL_SEND;
	task->receives = launch->call.phases & PROTOCOL_RECV;
	if (!task->sends && !task->receives)
		return;
	task->payload = payload__place(shape, launch);
	task->cleans = task->sends && launch->plan.clean_bank != PROTOCOL_NO_BANK;
	task->clean_before_signal = rules.clean_before_signal;
	task->payload_before_signal = rules.payload_before_signal;
	task->poll_before_read = rules.poll_before_read;
	task->tokens = choose_tokens(protocol, launch);
	if (launch->plan.trap || !plan_is_in_bounds(launch))
		task->stops_with = FAULT_BIT(FAULT_TRAP);
}

static void add_tasks(struct program *program, struct launch launch,
		      const struct launches *launches, const struct payload_shape *shape)
{
	bool two_barriers = program->job.high_throughput && !launch.step.barrier;
	struct task *task = &program->tasks[program->count++];

	*task = (struct task){ .launch = launch, .opens_only = two_barriers };
	describe(task, launches, shape);
	if (!two_barriers)
		return;
	task = &program->tasks[program->count++];
	*task = (struct task){ .launch = launch, .closes_only = true };
	barriers__plan_closing(&task->launch);
	describe(task, launches, shape);
}

static void join_halves(struct program *program, uint32_t index)
{
	struct task *task = &program->tasks[index];
	struct task *send = task;

	while (task->receives && !(send->sends && send->launch.number == task->launch.number))
		send--;
	task->send_task = (uint32_t)(send - program->tasks);
	task->receive_task = send->receive_task = index;
}

/* No rank gets past a task that stops it, so later plans do not count. */
static bool slots_are_paired(const struct program *program)
{
	for (uint32_t i = 0; i < program->count && !program->tasks[i].stops_with; i++) {
		const struct task *task = &program->tasks[i];
		uint32_t first_slot = task->launch.plan.first_slot;

		if (first_slot % program->job.ranks ||
		    first_slot != program->tasks[task->send_task].launch.plan.first_slot)
			return false;
	}
	return true;
}

static void mark_spins(struct program *program)
{
	uint32_t pending = 0;

	for (struct task *task = program->tasks; task < program->tasks + program->count; task++) {
		if (task->launch.call.op != PROTOCOL_DISPATCH)
			continue;
		if (task->sends && pending && !task->stops_with)
			task->stops_with = FAULT_BIT(FAULT_SPIN);
		pending += (uint32_t)task->sends - (uint32_t)task->receives;
	}
}

static void link_tasks(struct program *program)
{
	uint32_t next_send = program->count;
	uint32_t oldest_open = program->count;

	for (uint32_t i = 0; i < program->count; i++)
		join_halves(program, i);
	for (uint32_t i = program->count; i--;) {
		struct task *task = &program->tasks[i];

		oldest_open = task->send_task < oldest_open ? task->send_task : oldest_open;
		task->oldest_open = oldest_open;
		task->next_send = next_send;
		if (task->sends)
			next_send = i;
	}
	if (program->job.protocol->rules().shared_send_counters)
		mark_spins(program);
	program->paired_slots = slots_are_paired(program);
}

int program__build(struct program *program, const struct job *job,
		   const struct payload_shape *shape, uint64_t skipped_call)
{
	uint64_t count = tasks_per_iteration(job->calls) * (job->high_throughput ? 2 : 1);
	struct launches launches;

	*program = (struct program){ .job = *job };
	if (job->high_throughput)
		program->job.protocol = &barriers_protocol;
	if (__builtin_mul_overflow(count, job->iters, &count) || count > PROGRAM_MAX_TASKS)
		return -E2BIG;
	/* One more, which does nothing, for ranks that are done to stand at. */
	program->tasks = calloc(count + 1, sizeof(*program->tasks));
	if (!program->tasks || launches__init(&launches, &program->job)) {
		program__release(program);
		return -ENOMEM;
	}
	launches.skipped_call = skipped_call;
	for (struct launch launch; launches__next(&launches, &launch);)
		add_tasks(program, launch, &launches, shape);
	program->tasks[program->count] = (struct task){
		.calls_made = launches.cursor.calls_made,
		.oldest_open = program->count,
	};
	launches__release(&launches);
	link_tasks(program);
	return 0;
}

static void run_iteration(struct launches *launches)
{
	struct launch launch;

	for (uint64_t left = tasks_per_iteration(launches->job->calls); left; left--)
		launches__next(launches, &launch);
}

static bool same_state(const struct launches *one, const struct launches *other)
{
	size_t handle_bytes = one->job->calls->handles * sizeof(*one->handles);

	return memcmp(&one->group, &other->group, sizeof(one->group)) == 0 &&
	       memcmp(&one->device, &other->device, sizeof(one->device)) == 0 &&
	       memcmp(one->handles, other->handles, handle_bytes) == 0;
}

/* Returns the iterations after which the state that `warm_up` iterations left is back, or 0. */
static int64_t find_period(const struct job *job, uint64_t warm_up, uint64_t longest)
{
	struct launches mark;
	struct launches runner;
	uint64_t period = 0;

	if (launches__init(&mark, job))
		return -ENOMEM;
	if (launches__init(&runner, job)) {
		launches__release(&mark);
		return -ENOMEM;
	}
	for (uint64_t i = 0; i < warm_up; i++) {
		run_iteration(&mark);
		run_iteration(&runner);
	}
	for (uint64_t i = 1; !period && i <= longest; i++) {
		run_iteration(&runner);
		period = same_state(&mark, &runner) ? i : 0;
	}
	launches__release(&mark);
	launches__release(&runner);
	return (int64_t)period;
}

int program__build_loop(struct program *program, const struct job *job,
			const struct payload_shape *shape)
{
	/* The first iteration captures the graphs, and may leave a state that never comes back. */
	const uint64_t warm_up = 2;
	uint64_t length = tasks_per_iteration(job->calls);
	struct job loop = *job;

	*program = (struct program){ 0 };
	if (!length || length > PROGRAM_MAX_TASKS)
		return -E2BIG;
	loop.iters = UINT64_MAX;

	int64_t period = find_period(&loop, warm_up, LONGEST_PERIOD_TASKS / length + 2);

	if (period < 0)
		return (int)period;
	loop.iters = warm_up + (period ? (uint64_t)period : LONGEST_PERIOD_TASKS / length) +
		     LOOP_SLACK_TASKS / length + 2;

	int err = program__build(program, &loop, shape, 0);

	program->loop_start = (uint32_t)(warm_up * length);
	program->period = (uint32_t)((uint64_t)period * length);
	return err;
}

void program__release(struct program *program)
{
	free(program->tasks);
	program->tasks = NULL;
}
