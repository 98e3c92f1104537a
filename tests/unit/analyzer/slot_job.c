#include "tests/unit/analyzer/slot_job.h"

static bool is_sum(const struct slot_job *job)
{
	return job->library.region.discipline == EPTRACE_SLOTS_SUM;
}

static bool is_faulty(const struct slot_job *job, uint32_t rank, enum fault fault)
{
	return job->fault == fault && rank == 1 && job->ranks[rank].call == FAULTY_CALL;
}

static uint32_t *bank_of(struct slot_job *job, uint32_t owner, uint32_t call)
{
	return job->slots[owner][(call - 1) % job->library.banks];
}

static uint64_t now(const struct slot_job *job, uint32_t rank)
{
	scene__pass(job->scene, 10000);
	return job->scene->actors[rank].clock_ns;
}

void slot_job__open(struct slot_job *job, void **state, const struct library *library, bool probed)
{
	*job = (struct slot_job){ .library = *library };
	job->library.rounds += !library->rounds;
	job->library.steps += !library->steps;
	job->scene = scene__open(state, (struct scene_opts){ .ranks = RANKS,
							     .signals = MAX_ROUNDS,
							     .frames = 32,
							     .host_only = !probed,
							     .no_region = true });

	struct eptrace_region region = library->region;

	region.base = (uintptr_t)job->slots;
	region.owner_stride = sizeof(job->slots[0]);
	region.bank_stride = sizeof(job->slots[0][0]);
	region.owner_count = region.slot_count = RANKS;
	region.bank_count = library->banks;
	region.slot_bytes = sizeof(uint32_t);
	region.source[0] = region.source[1] =
		(struct eptrace_slot_map){ 1, is_sum(job) ? 0 : RANKS };
	for (uint32_t rank = 0; rank < RANKS; rank++)
		assert_int_equal(eptrace_ring__add_region(job->scene->actors[rank].ring, &region),
				 0);
}

static void begin_call(struct slot_job *job, uint32_t rank)
{
	struct actor *actor = &job->scene->actors[rank];
	struct rank *self = &job->ranks[rank];

	*self = (struct rank){ .call = self->call + 1, .in_call = true };

	uint32_t *next = bank_of(job, rank, self->call + 1 + job->library.cleans_beyond);
	const struct eptrace_launch launch = { (uintptr_t)bank_of(job, rank, self->call),
					       .blocks = 1 };

	actor->call = (struct eptrace_call){ .op = !(self->call % 2),
					     .phases = job->library.split ? EPTRACE_SEND
									  : EPTRACE_BOTH_PHASES };
	actor->probe = eptrace_ring__call(actor->ring, 1, &actor->call, 0);
	eptrace_ring__launch(actor->ring, &launch, 0);
	if (is_faulty(job, rank, NOT_BEGUN))
		return;
	actor->frame = eptrace_probe__enter(&actor->probe, 0, 1);
	eptrace_probe__start(&actor->probe, actor->frame, actor->call.op, now(job, rank),
			     launch.signal_bank);
	if (job->library.word != FLAG || is_faulty(job, rank, NO_CLEAN) ||
	    job->library.region.discipline == EPTRACE_SLOTS_READER_RESET)
		return;
	for (uint32_t slot = 0; slot < RANKS; slot++)
		next[slot] = 0;
	eptrace_probe__cleaned(actor->frame, now(job, rank), (uintptr_t)next, RANKS);
}

/* What a slot holds after `signals` of the call's signals. */
static uint32_t level_of(const struct slot_job *job, uint32_t call, uint32_t signals)
{
	const struct library *library = &job->library;
	uint32_t total = (call - 1) * library->rounds * library->steps + signals;

	if (library->word == FLAG)
		return 1 + call % 3;
	return library->word == TAG ? total << TAG_SHIFT | 1 : total * (is_sum(job) ? RANKS : 1);
}

static uint8_t send_kind(const struct slot_job *job, uint32_t call)
{
	if (job->library.barrier_records)
		return EPTRACE_BARRIER_ARRIVE;
	return call % 2 ? EPTRACE_CNT_SENT : EPTRACE_FLAG_SENT;
}

static bool talk(const struct slot_job *job, uint32_t rank, uint32_t peer)
{
	return !job->library.sparse || (rank + peer + job->ranks[rank].call / 2) % 3;
}

static void send_to_all(struct slot_job *job, uint32_t rank)
{
	struct rank *self = &job->ranks[rank];
	const bool adds = job->library.word == ADD_ONE;
	const uint32_t word = adds ? 1 : level_of(job, self->call, self->signals + 1);

	for (uint32_t peer = 0; peer < RANKS; peer++) {
		uint32_t *slot = bank_of(job, peer, self->call) + (is_sum(job) ? 0 : rank);

		if (!talk(job, rank, peer))
			continue;
		if (job->fault != DROP || rank != 1 || peer != 2 || self->call < FAULTY_CALL)
			*slot = adds ? *slot + word : word;
		eptrace_probe__sent(
			job->scene->actors[rank].frame, self->signals * RANKS + peer,
			send_kind(job, self->call), now(job, rank),
			(struct eptrace_signal){ (uintptr_t)slot, word, peer, EPTRACE_HAS_PEER });
	}
	self->signals++;
}

static void begin_receiving(struct slot_job *job, uint32_t rank)
{
	struct actor *actor = &job->scene->actors[rank];

	scene__end(job->scene, rank);
	actor->call.phases = EPTRACE_RECV;
	actor->probe = eptrace_ring__call(actor->ring, 1, &actor->call, 0);
	eptrace_ring__launch(actor->ring, &(struct eptrace_launch){ .blocks = 1 }, 0);
	scene__start(job->scene, rank);
}

static uint32_t polls_a_round(const struct slot_job *job)
{
	return is_sum(job) ? 1 : RANKS;
}

static struct eptrace_signal look(struct slot_job *job, uint32_t rank)
{
	const uint32_t peer = job->ranks[rank].polls % polls_a_round(job);
	const uint32_t *slot = bank_of(job, rank, job->ranks[rank].call) + peer;

	return (struct eptrace_signal){ (uintptr_t)slot, *slot, peer,
					is_sum(job) ? 0 : EPTRACE_HAS_PEER };
}

static bool poll_once(struct slot_job *job, uint32_t rank)
{
	const struct eptrace_region *region = &job->library.region;
	struct actor *actor = &job->scene->actors[rank];
	struct rank *self = &job->ranks[rank];
	const struct eptrace_signal seen = look(job, rank);
	const uint32_t wanted = level_of(job, self->call, self->signals);
	const bool exact = (region->discipline == EPTRACE_SLOTS_TAGGED ||
			    region->discipline == EPTRACE_SLOTS_COUNTER) &&
			   !(region->flags & EPTRACE_REGION_AT_LEAST);

	if (job->library.word == FLAG ? !seen.value
	    : exact		      ? seen.value != wanted
				      : seen.value < wanted) {
		if (!self->waits)
			eptrace_probe__waiting(&actor->probe, actor->frame, self->polls,
					       now(job, rank), seen);
		self->waits = true;
		return false;
	}
	eptrace_probe__got(&actor->probe, actor->frame, self->polls++,
			   send_kind(job, self->call) + 1, now(job, rank), seen);
	if (region->discipline == EPTRACE_SLOTS_READER_RESET && !is_faulty(job, rank, NO_CLEAN))
		bank_of(job, rank, self->call)[seen.peer] = 0;
	self->waits = false;
	return true;
}

/* Returns false if the rank cannot go on for now. */
static bool take_step(struct slot_job *job, uint32_t rank)
{
	const struct library *library = &job->library;
	struct rank *self = &job->ranks[rank];
	const uint32_t round = self->polls / polls_a_round(job);

	if (!self->in_call) {
		if (self->call < CALLS)
			begin_call(job, rank);
		return self->in_call;
	}
	if (is_faulty(job, rank, NOT_BEGUN) ||
	    (is_faulty(job, rank, PAUSE) && self->waits && self->polls == 2) ||
	    (is_faulty(job, rank, STALL) && self->signals + 1 == library->rounds * library->steps &&
	     round + 1 == library->rounds))
		return false;
	if (round == library->rounds) {
		scene__end(job->scene, rank);
		self->in_call = false;
	} else if (self->signals < (round + 1) * library->steps) {
		send_to_all(job, rank);
		if (library->split)
			begin_receiving(job, rank);
	} else if (!talk(job, rank, self->polls % RANKS)) {
		self->polls++;
	} else {
		return poll_once(job, rank);
	}
	return true;
}

void slot_job__run(struct slot_job *job, enum fault fault)
{
	static const uint32_t turns[] = { 1, 0, 1, 2 };

	job->fault = fault;
	for (uint32_t turn = 0; turn < 16 * CALLS; turn++) {
		while (take_step(job, turns[turn % 4]))
			;
		scene__pass(job->scene, SECOND_NS / 10000);
	}
	scene__pass(job->scene, 10 * SECOND_NS);
}

const char *slot_job__verdict(struct slot_job *job, unsigned evidence)
{
	bool hung = false;

	for (uint32_t rank = 0; rank < RANKS; rank++) {
		struct actor *actor = &job->scene->actors[rank];
		const struct rank *self = &job->ranks[rank];
		const struct eptrace_signal_words words = { (uintptr_t)job->slots[rank],
							    sizeof(job->slots[rank]),
							    actor->clock_ns, actor->clock_ns };

		if (evidence & WORDS)
			assert_int_equal(
				offline_ring__add_signals(actor->ring, &words, job->slots[rank]),
				0);
		if (self->waits && (evidence & LATER_LOOK))
			eptrace_probe__still_waiting(&actor->probe, actor->frame, self->polls,
						     now(job, rank), look(job, rank));
		if (self->waits && (evidence & TIMEOUTS))
			eptrace_probe__keep(
				&actor->probe, actor->frame, EPTRACE_TIMEOUT, now(job, rank),
				(struct eptrace_signal){
					look(job, rank).address,
					is_faulty(job, rank, PAUSE) ? 0 : look(job, rank).value,
					look(job, rank).peer, look(job, rank).flags });
		hung |= self->in_call;
	}
	scene__save(job->scene, ALL_RANKS, hung ? INCIDENT(1, HANG) : AT_EXIT);
	return scene__verdicts(job->scene);
}
