/* The ring of one simulated rank, written as libepref and the supervisor would. Times are true. */
#ifndef REPRO_MODEL_SIM_RANK_TRACE_H
#define REPRO_MODEL_SIM_RANK_TRACE_H

#include "repro/model/sim.h"
#include "repro/model/sim/timeline.h"

#include <eptrace/eptrace.h>

struct rank_trace {
	/* Set these before rank_trace__open(). */
	const struct sim_opts *opts;
	const struct machine *machine;
	const struct rank_clock *clock;
	uint32_t rank;
	uint32_t max_tokens;

	struct eptrace_ring *ring;
	uint64_t host_now;
	struct eptrace_probe *captured; /* by step */
	/* The launch in hand. */
	struct eptrace_probe probe;
	struct eptrace_frame frame;
	bool posted;
	bool read_begun;
};

/* ---- host_events.c ---- */

int rank_trace__open(struct rank_trace *trace, uint64_t run_id);
void rank_trace__close(struct rank_trace *trace);

void rank_trace__event(struct rank_trace *trace, struct eptrace_host_event event, uint64_t time);

/* The host's part of a launch: a call, a graph's capture and replay, or nothing. */
void rank_trace__enqueue(struct rank_trace *trace, const struct task *task, uint32_t tokens,
			 uint64_t time);

/* Takes trigger, incident, process_state and exit_code from `about`. */
int rank_trace__save(struct rank_trace *trace, struct eptrace_snapshot about, uint64_t time);

/* How this rank addresses a slot. */
uint64_t rank_trace__address(const struct rank_trace *trace, uint32_t owner, uint32_t slot);

/* ---- device_records.c: these concern the rank's current task ---- */

void rank_trace__start(struct rank_trace *trace, uint64_t time);
void rank_trace__end(struct rank_trace *trace, uint64_t time);
void rank_trace__cleaned(struct rank_trace *trace, uint64_t time);
void rank_trace__sent(struct rank_trace *trace, uint32_t peer, uint64_t time);
void rank_trace__got(struct rank_trace *trace, uint32_t peer, uint32_t word, uint64_t time);
void rank_trace__read(struct rank_trace *trace, uint32_t peer, uint64_t time);
void rank_trace__timed_out(struct rank_trace *trace, uint32_t peer, uint64_t since, uint64_t time);
void rank_trace__masked(struct rank_trace *trace, uint32_t peer, uint64_t time);

#endif
