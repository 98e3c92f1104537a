/*
 * The memory and the progress of all ranks of a group, and the moves that change them. This is the
 * one statement of what a protocol's steps mean: the simulator picks among the possible moves, and
 * the verifier tries them all. Memory is sequentially consistent.
 */
#ifndef REPRO_MODEL_MACHINE_H
#define REPRO_MODEL_MACHINE_H

#include "repro/model/fault.h"
#include "repro/model/program.h"

/* In a task, a rank makes each move from CLEAN to READ once for each peer, where it applies. */
enum action {
	ACTION_BEGIN,
	ACTION_CLEAN, /* zeroes the peer's slot in a bank of the rank's own */
	ACTION_WRITE, /* the payload reaches the peer */
	ACTION_SIGNAL,
	ACTION_POLL, /* accepts the word in the peer's slot */
	ACTION_RESET,
	ACTION_READ,
	ACTION_FINISH,
	ACTION_COUNT,
};

struct move {
	uint16_t rank;
	uint16_t peer;
	uint16_t action;
};

struct schedule {
	struct move *moves;
	size_t count;
};

enum rank_stage { RANK_BETWEEN_TASKS, RANK_IN_TASK, RANK_STOPPED };

struct rank_state {
	uint32_t task;
	uint32_t stage;
	/* These follow from the pairs, and save going through them. */
	uint32_t cleans_left;
	uint32_t sends_left;
	uint32_t polls_left;
	uint32_t moves_left;
};

/* A rank's dealings with one peer. */
struct pair_state {
	uint32_t done; /* a bit for each action */
	/* The task whose payload and signal arrive next. Through a proxy it can trail the rank. */
	uint32_t channel;
};

/* `oldest` and `newest` are the tasks that signalled it, plus one; 0: none that is still open. */
struct slot {
	uint32_t word;
	uint32_t oldest;
	uint32_t newest;
};

struct machine {
	uint32_t ranks;
	bool proxy;
	const struct program *program;
	const struct program *odd_program; /* if not NULL, what odd_rank runs instead */
	uint32_t odd_rank;
	/* If not NULL, decides in place of task.tokens. */
	uint32_t (*tokens)(void *context, const struct task *task, uint32_t rank, uint32_t peer);
	void *context;

	/* The whole state, and its parts. */
	uint32_t *words;
	size_t word_count;
	struct rank_state *rank_states;
	struct pair_state *pairs;
	struct slot *slots;
};

struct outcome {
	unsigned faults;
	uint32_t word;		  /* that was signalled or accepted */
	const struct task *other; /* whose signal or payload was taken or destroyed, if known */
};

/* Set `program` and the optional fields, and zero the rest. Returns 0 or -ENOMEM. */
int machine__init(struct machine *machine);
void machine__release(struct machine *machine);

bool machine__can(const struct machine *machine, struct move move);
struct outcome machine__make(struct machine *machine, struct move move);

/* Whether all that keeps a poll from ending is the word in its slot. */
bool machine__awaits(const struct machine *machine, uint32_t rank, uint32_t peer);

/* What `rank` signals to `peer` in a task. */
uint32_t machine__word(const struct machine *machine, const struct task *task, uint32_t rank,
		       uint32_t peer);

/* Counts a move as made, with no effect on memory. */
void machine__omit(struct machine *machine, struct move move);

/* For a state in which no move is possible: FAULT_HANG as a mask, or 0. */
unsigned machine__final_faults(const struct machine *machine);

static inline const struct task *machine__tasks(const struct machine *machine, uint32_t rank)
{
	bool odd = machine->odd_program && rank == machine->odd_rank;

	return (odd ? machine->odd_program : machine->program)->tasks;
}

static inline const struct task *machine__task(const struct machine *machine, uint32_t rank)
{
	return machine__tasks(machine, rank) + machine->rank_states[rank].task;
}

static inline struct pair_state *machine__pair(const struct machine *machine, uint32_t rank,
					       uint32_t peer)
{
	return &machine->pairs[(size_t)rank * machine->ranks + peer];
}

static inline struct slot *machine__slot(const struct machine *machine, uint32_t owner,
					 uint32_t index)
{
	return &machine->slots[(size_t)owner * machine->ranks * PROTOCOL_BANKS + index];
}

static inline bool pair_state__did(const struct pair_state *pair, enum action action)
{
	return pair->done & 1U << action;
}

static inline bool action__is_send(enum action action)
{
	return action == ACTION_WRITE || action == ACTION_SIGNAL;
}

static inline bool move__is_between_ranks(struct move move)
{
	return move.action != ACTION_BEGIN && move.action != ACTION_FINISH &&
	       move.rank != move.peer;
}

/* The task that a move belongs to. */
static inline const struct task *machine__task_of(const struct machine *machine, struct move move)
{
	if (!action__is_send(move.action))
		return machine__task(machine, move.rank);
	return machine__tasks(machine, move.rank) +
	       machine__pair(machine, move.rank, move.peer)->channel;
}

static inline bool machine__has_channel(const struct machine *machine, uint32_t rank, uint32_t peer)
{
	/* A rank's own tokens do not go through the network. */
	return rank != peer || !machine->proxy;
}

/* Steps through all moves, from a zeroed one on. Returns false after the last. */
static inline bool move__next(struct move *move, uint32_t ranks)
{
	bool has_peers = move->action != ACTION_BEGIN && move->action != ACTION_FINISH;

	if (has_peers && ++move->peer < ranks)
		return true;
	move->peer = 0;
	if (++move->action < ACTION_COUNT)
		return true;
	move->action = 0;
	return ++move->rank < ranks;
}

#endif
