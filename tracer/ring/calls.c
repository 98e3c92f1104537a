/* Numbers a group's calls as the device will, and records them: eager, captured or replayed. */
#include "tracer/ring/capture.h"
#include "tracer/ring/python.h"
#include "tracer/ring/ring.h"

#include <sys/param.h>
#include <time.h>

static struct pending_send *pending_of(struct eptrace_ring *ring,
				       const struct eptrace_host_event *call)
{
	return &ring->pending[(call->handle + call->body.call.pairing) % RING_PENDING_SENDS];
}

static uint64_t extend_hash(uint64_t hash, uint8_t op, uint32_t handle)
{
	hash = (hash ^ ((uint64_t)handle << 8 | (op + 1U))) * 0x9e3779b97f4a7c15ULL;
	return hash ^ hash >> 29;
}

/* Numbers a CALL that runs after `made` others. `calls_back` counts only if it sends nothing. */
static uint64_t number_call(struct eptrace_ring *ring, const struct eptrace_host_event *event,
			    uint32_t calls_back, uint64_t *made)
{
	if (!(event->body.call.phases & EPTRACE_SEND))
		return *made - MIN(*made, calls_back);
	ring->sequence_hash = extend_hash(ring->sequence_hash, event->body.call.op, event->handle);
	*pending_of(ring, event) = (struct pending_send){ ++*made, ++ring->sends };
	return *made;
}

/* Graphs that are replayed unseen would leave the host's count behind. */
static void record_job_marks(struct eptrace_ring *ring, uint64_t next_call)
{
	bool is_sure = !ring->capture_count || ring->hears_of_replays;

	job_marks__record(ring, &ring->marked, 0, is_sure ? next_call : 0);
}

static void run_call(struct eptrace_ring *ring, struct eptrace_host_event *event,
		     uint32_t calls_back)
{
	uint64_t made = ring__calls_made(ring);

	if (event->body.call.phases & EPTRACE_SEND)
		record_job_marks(ring, made + 1);
	event->call = number_call(ring, event, calls_back, &made);
	event->body.call.sequence_hash = ring->sequence_hash;
	ring__append(ring, event);
	eptrace_store(&ring->header->progress.calls_made, made);
}

/* Replays that the host was not told of end launches that it never counted. */
static uint64_t launches_made(const struct eptrace_ring *ring)
{
	const struct eptrace_progress *progress = &ring->header->progress;
	uint64_t ended = eptrace_load(&progress->launches_ended);

	return MAX(progress->launches_enqueued, ended);
}

/*
 * A launch follows its call within microseconds, or after a compile. So the clock that only reads
 * the kernel's last tick, a few milliseconds old, tells all that the precise one would.
 */
static uint64_t time_of_launch(const struct eptrace_ring *ring)
{
	struct timespec tick;

	if (ring->clock_ns)
		return *ring->clock_ns;
	clock_gettime(CLOCK_REALTIME_COARSE, &tick);
	return MAX(ring->last.time_ns, tick.tv_sec * 1000000000ULL + tick.tv_nsec);
}

static void run_launch(struct eptrace_ring *ring, struct eptrace_host_event *event)
{
	struct eptrace_progress *progress = &ring->header->progress;
	uint64_t launch = launches_made(ring) + 1;

	event->time_ns = time_of_launch(ring);
	ring__append(ring, event);
	eptrace_store(&ring->call_of_launch[launch % RING_RECENT_LAUNCHES], progress->calls_made);
	eptrace_store(&progress->launches_enqueued, launch);
}

/* The part of an event's check that comes from the fields which each replay sets anew. */
static uint64_t sum_of_stamps(uint64_t serial, uint64_t time_ns, uint64_t call, uint64_t hash)
{
	return eptrace_entry__term(serial, offsetof(struct eptrace_host_event, serial)) +
	       eptrace_entry__term(time_ns, offsetof(struct eptrace_host_event, time_ns)) +
	       eptrace_entry__term(call, offsetof(struct eptrace_host_event, call)) +
	       eptrace_entry__term(hash,
				   offsetof(struct eptrace_host_event, body.call.sequence_hash));
}

/* `event` has none of those fields yet. */
static void keep_step(struct captured_step *step, const struct eptrace_host_event *event,
		      uint32_t calls_back)
{
	*step = (struct captured_step){ .event = *event, .calls_back = calls_back };
	step->event.flags |= EPTRACE_REPLAYED;
	step->event.call = 0;
	step->sum = eptrace_entry__sum(&step->event, sizeof(step->event));
}

static void capture_event(struct eptrace_ring *ring, struct eptrace_host_event *event,
			  uint32_t calls_back)
{
	pthread_mutex_lock(&ring->lock);

	struct capture *capture = capture__find(ring->captures, ring->last.capture);

	if (!capture)
		capture = capture__add(&ring->captures, ring->last.capture, ++ring->capture_count);

	struct captured_step *step = capture ? capture__add_step(capture) : NULL;

	event->graph = ring->last.graph = capture ? capture->graph : 0;
	if (step)
		keep_step(step, event, calls_back);
	pthread_mutex_unlock(&ring->lock);
	event->flags |= EPTRACE_CAPTURED;
	ring__append(ring, event);
}

static uint32_t calls_since(const struct eptrace_ring *ring, const struct pending_send *send,
			    bool capturing)
{
	if (!send->position)
		return 0;
	if (capturing || !send->call)
		return ring->sends - send->position;
	return ring__calls_made(ring) - send->call;
}

struct eptrace_probe ring__call(struct eptrace_ring *ring, struct eptrace_host_event event,
				uint64_t capture)
{
	if (!ring__records(ring))
		return (struct eptrace_probe){ 0 };

	struct pending_send *pending = pending_of(ring, &event);
	struct eptrace_probe probe = ring->probe;

	python__note_launcher();
	probe.phases = event.body.call.phases ? event.body.call.phases : EPTRACE_BOTH_PHASES;
	event.body.call.phases = probe.phases;
	ring->last = (struct last_call){
		.capture = capture,
		.hash_before = ring->sequence_hash,
		.pending = pending,
		.pending_before = *pending,
		.handle = event.handle,
		.sends = probe.phases & EPTRACE_SEND,
		.open = true,
	};
	if (!ring->last.sends)
		probe.calls_back = calls_since(ring, pending, capture);
	if (capture) {
		if (ring->last.sends)
			pending->position = ++ring->sends;
		event.body.call.sequence_hash = 0;
		capture_event(ring, &event, probe.calls_back);
	} else {
		run_call(ring, &event, probe.calls_back);
	}
	ring->last.number = event.call;
	ring->last.time_ns = event.time_ns;
	probe.serial = (uint32_t)event.serial;
	return probe;
}

struct eptrace_probe eptrace_ring__call(struct eptrace_ring *ring, uint32_t handle,
					const struct eptrace_call *call, uint64_t capture)
{
	struct eptrace_host_event event = { .kind = EPTRACE_CALL, .handle = handle };

	if (ring)
		event.body.call = *call;
	return ring__call(ring, event, capture);
}

void ring__note_between_calls(struct eptrace_ring *ring, uint16_t kind, uint64_t capture)
{
	struct eptrace_host_event event = { .kind = kind };

	if (!ring__records(ring))
		return;
	ring->last = (struct last_call){ .capture = capture };
	if (capture)
		capture_event(ring, &event, 0);
	else
		eptrace_ring__event(ring, &event);
}

void ring__collective_update(struct eptrace_ring *ring, struct eptrace_host_event event)
{
	if (!ring__records(ring))
		return;
	event.flags |= EPTRACE_COLLECTIVE;
	event.call = ring__calls_made(ring);
	run_launch(ring, &event);
}

static struct eptrace_host_event event_of_last_call(const struct eptrace_ring *ring, uint16_t kind)
{
	return (struct eptrace_host_event){
		.kind = kind,
		.call = ring->last.number,
		.handle = ring->last.handle,
		.graph = ring->last.graph,
	};
}

void eptrace_ring__launch(struct eptrace_ring *ring, const struct eptrace_launch *launch,
			  uint16_t flags)
{
	if (!ring__records(ring))
		return;

	struct eptrace_host_event event = event_of_last_call(ring, EPTRACE_LAUNCH);

	event.flags = flags & (EPTRACE_INFERRED | EPTRACE_UNPROBED);
	if (launch)
		event.body.launch = *launch;
	if (ring->last.capture) {
		capture_event(ring, &event, 0);
	} else {
		run_launch(ring, &event);
		ring->last.launches++;
	}
}

static void drop_captured_call(struct eptrace_ring *ring)
{
	pthread_mutex_lock(&ring->lock);

	struct capture *capture = capture__find(ring->captures, ring->last.capture);

	if (capture)
		capture__drop_call(capture);
	pthread_mutex_unlock(&ring->lock);
}

void eptrace_ring__call_failed(struct eptrace_ring *ring, int code, const char *api)
{
	if (!ring__records(ring) || !ring->last.open)
		return;

	struct eptrace_host_event event = event_of_last_call(ring, EPTRACE_CALL_FAILED);
	struct eptrace_progress *progress = &ring->header->progress;
	struct last_call *last = &ring->last;

	event.flags = last->capture ? EPTRACE_CAPTURED : 0;
	ring__append_error(ring, &event, code, api);
	if (last->capture)
		drop_captured_call(ring);
	else if (last->sends)
		eptrace_store(&progress->calls_made, last->number - 1);
	eptrace_store(&progress->launches_enqueued, progress->launches_enqueued - last->launches);
	ring->sequence_hash = last->hash_before;
	ring->sends -= last->sends;
	*last->pending = last->pending_before;
	last->open = false;
}

/* This holds up a model's step, so all events share one look at the clock and at the counters. */
static uint32_t replay_steps(struct eptrace_ring *ring, const struct capture *capture,
			     struct replay_start start)
{
	struct eptrace_progress *progress = &ring->header->progress;
	uint64_t made = MAX(start.calls, progress->calls_made);
	struct eptrace_host_event replay = { .kind = EPTRACE_GRAPH_REPLAY,
					     .time_ns = start.time_ns,
					     .call = made,
					     .graph = capture->graph };
	const uint64_t launches_before = MAX(start.launches, progress->launches_enqueued);
	uint64_t launch = launches_before;
	uint64_t call = 0;

	ring__append(ring, &replay);

	uint64_t serial = ring__reserve(ring, capture->count);

	for (size_t i = 0; i < capture->count; i++, serial++) {
		const struct captured_step *step = &capture->steps[i];
		struct eptrace_host_event *event = ring__place(ring, serial);
		uint64_t hash = 0;

		*event = step->event;
		if (step->event.kind == EPTRACE_CALL) {
			call = number_call(ring, &step->event, step->calls_back, &made);
			hash = event->body.call.sequence_hash = ring->sequence_hash;
		} else if (step->event.kind == EPTRACE_LAUNCH) {
			eptrace_store(&ring->call_of_launch[++launch % RING_RECENT_LAUNCHES], made);
		}
		event->serial = serial;
		event->time_ns = replay.time_ns;
		event->call = call;
		event->check = eptrace_entry__finish(
			step->sum + sum_of_stamps(serial, replay.time_ns, call, hash));
	}
	eptrace_store(&progress->calls_made, made);
	eptrace_store(&progress->launches_enqueued, launch);
	return launch - launches_before;
}

struct replay_start ring__start_replay(struct eptrace_ring *ring)
{
	struct replay_start start = { ring__calls_made(ring), launches_made(ring),
				      ring__now(ring) };

	ring->hears_of_replays = true;
	record_job_marks(ring, start.calls + 1);
	return start;
}

uint32_t ring__replay_from(struct eptrace_ring *ring, uint64_t capture, struct replay_start start)
{
	pthread_mutex_lock(&ring->lock);

	const struct capture *found = capture__find(ring->captures, capture);
	uint32_t launches = found ? replay_steps(ring, found, start) : 0;

	pthread_mutex_unlock(&ring->lock);
	return launches;
}

uint32_t eptrace_ring__replay(struct eptrace_ring *ring, uint64_t capture)
{
	return ring__records(ring) ? ring__replay_from(ring, capture, ring__start_replay(ring)) : 0;
}

void eptrace_ring__forget_capture(struct eptrace_ring *ring, uint64_t capture)
{
	if (!ring__records(ring))
		return;
	pthread_mutex_lock(&ring->lock);
	capture__remove(&ring->captures, capture);
	pthread_mutex_unlock(&ring->lock);
}

void eptrace_ring__ended(struct eptrace_ring *ring, uint64_t launches)
{
	if (!ring__records(ring))
		return;

	struct eptrace_progress *progress = &ring->header->progress;

	if (launches <= eptrace_load(&progress->launches_ended))
		return;

	uint64_t call = eptrace_load(&ring->call_of_launch[launches % RING_RECENT_LAUNCHES]);

	/* Further back than that, the entry already belongs to a later launch. */
	if (eptrace_load(&progress->launches_enqueued) - launches < RING_RECENT_LAUNCHES - 1)
		eptrace_store(&progress->last_call, call);
	eptrace_store(&progress->launches_ended, launches);
}
