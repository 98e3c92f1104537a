/* The writer's side of a ring, wherever its memory lies. */
#ifndef TRACER_RING_RING_H
#define TRACER_RING_RING_H

#include "tracer/ring/job_marks.h"

#include <eptrace/eptrace.h>
#include <eptrace/process.h>

#include <pthread.h>
#include <sys/param.h>

enum { RING_PENDING_SENDS = 256, RING_RECENT_LAUNCHES = 1024 };

/* A handle's newest send, which a receive-only call completes. */
struct pending_send {
	uint64_t call;
	uint64_t position; /* among all sends, captured ones included */
};

/* What is needed to add a launch to the last call, or to take that call back. */
struct last_call {
	uint64_t number;
	uint64_t time_ns;
	uint64_t capture;
	uint64_t hash_before;
	struct pending_send *pending; /* of its handle */
	struct pending_send pending_before;
	uint32_t handle;
	uint32_t graph;
	uint32_t launches;
	bool sends;
	bool open;
};

struct eptrace_ring {
	struct eptrace_header *header; /* the start of the ring's bytes */
	struct eptrace_host_event *host;
	uint64_t host_capacity;
	struct eptrace_probe probe;
	const uint64_t *clock_ns; /* NULL: the real time */
	enum eptrace_writer writer;
	int socket; /* to the supervisor, or -1 */
	void (*destroy)(struct eptrace_ring *ring);

	uint64_t sequence_hash;
	uint64_t sends;
	struct last_call last;
	struct pending_send pending[RING_PENDING_SENDS];
	uint64_t call_of_launch[RING_RECENT_LAUNCHES];
	uint32_t handle_count;
	bool inherited; /* this is a forked child's copy, which records nothing */
	bool hears_of_replays;
	bool had_wrong_output;
	struct marked_calls marked;

	pthread_mutex_t lock; /* guards what follows */
	struct capture *captures;
	uint32_t capture_count;
	uint32_t region_count;
	size_t fact_bytes;

	_Alignas(16) struct eptrace_probe_state cpu_state;
};

static inline bool ring__records(const struct eptrace_ring *ring)
{
	return ring && !ring->inherited;
}

/* Copies options of any release's size into this release's. 0, -EINVAL or -E2BIG. */
int ring__read_opts(struct eptrace_ring_opts *opts, const struct eptrace_ring_opts *given);

/* Starts a ring in zeroed `memory`, laid out as `plan` says, with probes for the CPU. A process
 * ring needs no `opts`. */
void ring__init(struct eptrace_ring *ring, void *memory, const struct eptrace_header *plan,
		const struct eptrace_ring_opts *opts);

/* Call this first, so that no copy of the ring has what needs a feature without its bit. */
int ring__require(struct eptrace_ring *ring, enum eptrace_required_feature feature,
		  const char *name);

/* Of a process ring. */
struct eptrace_process *ring__process(const struct eptrace_ring *ring);

static inline uint64_t ring__now(const struct eptrace_ring *ring)
{
	return ring->clock_ns ? *ring->clock_ns : eptrace_now();
}

/* Takes `count` serial numbers, and returns the first. */
static inline uint64_t ring__reserve(struct eptrace_ring *ring, uint64_t count)
{
	return eptrace_fetch_add(&ring->header->progress.host_count, count) + 1;
}

static inline struct eptrace_host_event *ring__place(struct eptrace_ring *ring, uint64_t serial)
{
	uint64_t capacity = ring->host_capacity;

	return &ring->host[powerof2(capacity) ? (serial - 1) & (capacity - 1)
					      : (serial - 1) % capacity];
}

/* Numbers `event` and writes it, leaving its call as it is, and its time unless that is 0. */
void ring__append(struct eptrace_ring *ring, struct eptrace_host_event *event);

void ring__append_error(struct eptrace_ring *ring, struct eptrace_host_event *event, int code,
			const char *api);

/* Counts in the calls that only the device has seen. */
static inline uint64_t ring__calls_made(const struct eptrace_ring *ring)
{
	uint64_t by_host = eptrace_load(&ring->header->progress.calls_made);
	uint64_t by_device = eptrace_load(&ring->header->progress.last_call);

	return by_host > by_device ? by_host : by_device;
}

/* How things stood before a graph was launched. Its probes move the counts on at once. */
struct replay_start {
	uint64_t calls;
	uint64_t launches;
	uint64_t time_ns;
};

/* eptrace_ring__replay() in two steps, so that the launch can come between. */
struct replay_start ring__start_replay(struct eptrace_ring *ring);
uint32_t ring__replay_from(struct eptrace_ring *ring, uint64_t capture, struct replay_start start);

/* As eptrace_ring__call(), with the CALL's handle, flags and whole body in `event`. */
struct eptrace_probe ring__call(struct eptrace_ring *ring, struct eptrace_host_event event,
				uint64_t capture);

/* Records an event without a body in stream order: now, or in each replay of `capture`. */
void ring__note_between_calls(struct eptrace_ring *ring, uint16_t kind, uint64_t capture);

/* Records a HANDLE_UPDATE as a launch. Only for a group without probes, outside any capture. */
void ring__collective_update(struct eptrace_ring *ring, struct eptrace_host_event event);

static inline void ring__offer(struct eptrace_ring *ring, enum eptrace_optional_feature feature)
{
	__atomic_fetch_or(&ring->header->may_ignore, feature, __ATOMIC_RELAXED);
}

#endif
