#include "tracer/attach/shim/groups.h"

#include "tracer/attach/shim/driver.h"
#include "tracer/attach/shim/event_marks.h"
#include "tracer/attach/shim/settings.h"
#include "tracer/attach/shim/stand_in.h"
#include "tracer/ring/live.h"
#include "tracer/ring/ring.h"
#include "tracer/ring/session.h"
#include "tracer/ring/shared_signals.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

/* A visit may wait for the driver, so it shares the lock, and calls do not need it. */
static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
static LIST_HEAD(, group) groups;

#define FOR_EACH_GROUP(group) \
	for (struct group * (group) = LIST_FIRST(&groups); group; (group) = LIST_NEXT(group, link))

static void note_layers(struct group *group)
{
	unsigned layers = ATTACH_API | (group->context ? settings__layers() & ATTACH_LAUNCH : 0) |
			  (group->probes == PROBES_BOUND ? ATTACH_DEVICE : 0);
	const char *names = attach__layer_names(layers);

	if (layers != group->layers && group->has_api)
		eptrace_ring__set_fact(group->ring, "layers", "%s", names);
	else if (layers != group->layers)
		eptrace_ring__set_fact(group->ring, "layers", "launch%s",
				       layers & ATTACH_DEVICE ? ",device" : "");
	group->layers = layers;
}

bool group__open(struct group *group, struct eptrace_ring_opts opts)
{
	settings__leave_children_out();
	group->context = driver__load() ? driver__current_context() : NULL;
	if (!group->context || !(settings__layers() & ATTACH_DEVICE))
		group->probes = PROBES_NONE;
	opts.writer = group->probes == PROBES_NONE ? EPTRACE_WRITER_NONE : EPTRACE_WRITER_GPU;
	group->ring = eptrace_ring__open(&opts);
	if (!group->ring)
		return false;
	group->events = group->context ? event_marks__new(group->context) : NULL;
	note_layers(group);
	pthread_rwlock_wrlock(&lock);
	LIST_INSERT_HEAD(&groups, group, link);
	pthread_rwlock_unlock(&lock);
	return true;
}

static int poll_events(struct group *group)
{
	struct event_progress progress = { 0 };

	if (group->events && !group->fatal_error) {
		int result = event_marks__poll(group->events, &progress);

		eptrace_ring__ended(group->ring, progress.passed);
		group->fatal_error = cuda_error__is_fatal(result) ? result : 0;
	}
	return group->fatal_error;
}

void group__close(struct group *group)
{
	pthread_rwlock_wrlock(&lock);
	LIST_REMOVE(group, link);
	pthread_rwlock_unlock(&lock);
	eptrace_ring__cuda_error(group->ring, poll_events(group), EVENT_POLL_API);
	bindings__release(group->ring);
	event_marks__free(group->events);
	eptrace_ring__close(group->ring);
}

static void drop_probes(struct group *group)
{
	bindings__release(group->ring);
	group->probes = PROBES_NONE;
	note_layers(group);
}

/* Readies a group in which some kernels have probes and others have none. */
static void mix_probes(struct group *group)
{
	if (group->stand_in)
		return;
	group->stand_in = stand_in__load(group->ring);
	if (group->stand_in) {
		ring__require(group->ring, EPTRACE_FEATURE_MIXED_PROBES, "kernels without probes");
		return;
	}
	SAY_ONCE_A_JOB("no device events: a kernel without probes cannot be counted");
	drop_probes(group);
}

/* No probe has run yet, so nothing else touches the counts. */
static int catch_up(struct group *group)
{
	if (driver__write((uintptr_t)group->ring->probe.state, &group->uncounted,
			  sizeof(group->uncounted)))
		drop_probes(group);
	else
		mix_probes(group);
	return group->probes == PROBES_NONE ? -EIO : 0;
}

/* Only the adapter knows why a kernel has no probes. */
static int say_unbound(void *function, int err)
{
	if (err && err != -ENOENT)
		SAY_ONCE_A_JOB("no device events from %s: cannot bind its probes: %s",
			       driver__kernel_name(function),
			       err == -ENOSPC ? "too many groups" : strerror(-err));
	return err;
}

int group__bind_probes(struct group *group, void *function, uint64_t key)
{
	int err = bindings__add(group->ring, function, key, group->is_packed);

	if (!err && group->probes == PROBES_UNDECIDED && group->uncounted.launches)
		err = catch_up(group);
	if (err)
		return say_unbound(function, err);
	if (bindings__lack_ends(function)) {
		SAY_ONCE_A_JOB("no device events but the start from %s",
			       driver__kernel_name(function));
		group->ends_are_counted = false;
	}
	group->probes = PROBES_BOUND;
	note_layers(group);
	return 0;
}

int group__bind_long_waits(struct group *group, void *function, uint64_t key)
{
	struct eptrace_header *header = group->ring->header;
	int err = live_ring__map_for_gpu(group->ring)
			  ? bindings__add(group->ring, function, key, group->is_packed)
			  : -EIO;

	if (!err && !header->long_waits.period) {
		header->long_waits.period = 1;
		ring__offer(group->ring, EPTRACE_FEATURE_LONG_WAITS);
	}
	return say_unbound(function, err);
}

uint16_t group__expect_unprobed(struct group *group)
{
	if (group->probes == PROBES_BOUND)
		mix_probes(group);
	return group->probes == PROBES_NONE ? 0 : EPTRACE_UNPROBED;
}

/* Where no kernel has probes, nothing is added to the job. A graph could then never be counted. */
void group__count_unprobed(struct group *group, void *stream, uint8_t phases, bool is_captured)
{
	const bool begins_call = phases & EPTRACE_SEND;

	if (group->probes == PROBES_UNDECIDED && !is_captured) {
		group->uncounted.ticket += (uint64_t)begins_call << EPTRACE_TICKET_SHIFT;
		group->uncounted.launches++;
		return;
	}
	if (group->probes == PROBES_NONE)
		return;

	int result = group->stand_in ? stand_in__launch(group->stand_in, stream, begins_call)
				     : CUDA_NOT_SUPPORTED;

	/* After a fatal error no kernel runs, and the records so far are the evidence. */
	if (result && !cuda_error__is_fatal(result))
		drop_probes(group);
}

void group__add_own_slots(const struct group *group, const struct eptrace_region *region)
{
	eptrace_ring__add_region(group->ring, region);
	if (group->context)
		ring__share_signals(group->ring, region);
}

void group__follow(struct group *group, void *stream)
{
	uint64_t launches = eptrace_load(&group->ring->header->progress.launches_enqueued);

	/* One event is still needed then, to ask for errors by. */
	if (group->probes == PROBES_BOUND && group->ends_are_counted && group->is_followed)
		return;
	group->is_followed = true;

	int result = group->events ? event_marks__post(group->events, stream, launches, true)
				   : CUDA_NO_DEVICE;

	/* A launch that nobody can see the end of must not look hung. */
	if (result && !cuda_error__is_fatal(result))
		eptrace_ring__ended(group->ring, launches);
}

uint64_t groups__calls_made(uint32_t group_index)
{
	uint64_t calls = 0;

	pthread_rwlock_rdlock(&lock);
	FOR_EACH_GROUP(group)
	{
		if ((uint16_t)group->ring->header->group_index == group_index)
			calls = ring__calls_made(group->ring);
	}
	pthread_rwlock_unlock(&lock);
	return calls;
}

void groups__record_error(const void *context, int error, const char *api)
{
	pthread_rwlock_rdlock(&lock);
	FOR_EACH_GROUP(group)
	{
		if (group->context == context)
			eptrace_ring__cuda_error(group->ring, error, api);
	}
	pthread_rwlock_unlock(&lock);
}

void groups__record_load(const void *context, const char *api)
{
	struct eptrace_host_event event = { .kind = EPTRACE_MODULE_LOAD };

	snprintf(event.body.other.name, sizeof(event.body.other.name), "a module, by %s", api);
	pthread_rwlock_rdlock(&lock);
	FOR_EACH_GROUP(group)
	{
		if (group->context == context)
			eptrace_ring__event(group->ring, &event);
	}
	pthread_rwlock_unlock(&lock);
}

void groups__watch(void (*fail)(void *context, int error, const char *api))
{
	void *context = NULL;
	int error = 0;

	pthread_rwlock_rdlock(&lock);
	FOR_EACH_GROUP(group)
	{
		if (poll_events(group) && !group->ring->header->first_error.error.code) {
			context = group->context;
			error = group->fatal_error;
		}
	}
	pthread_rwlock_unlock(&lock);
	if (error)
		fail(context, error, EVENT_POLL_API);
}
