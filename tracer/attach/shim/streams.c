#include "tracer/attach/shim/streams.h"

#include "tracer/attach/shim/driver.h"
#include "tracer/attach/shim/event_marks.h"
#include "tracer/attach/shim/exact.h"
#include "tracer/attach/shim/pointer_table.h"
#include "tracer/ring/python.h"
#include "tracer/ring/session.h"

#include <pthread.h>
#include <sys/param.h>

/* A mark takes 2 us of the GPU's time, so a stream spends a thousandth on those it can spare. */
#define MARK_INTERVAL_NS 2000000ULL
#define MARK_BURST_NS (32 * MARK_INTERVAL_NS)
#define QUIET_NS 100000000ULL
#define PENDING_NS 50000000ULL

enum { MAX_UNMARKED = 256 };

struct stream {
	struct table_entry entry; /* no key: the entry is unused */
	void *handle;
	struct context *context;
	struct eptrace_stream *shared;
	struct event_marks *events;
	/* Guarded by the process's lock. */
	uint64_t marked_position;
	uint64_t marks_paid_ns; /* when the budget will have made up for the marks so far */
	uint64_t newest_ns;
	bool mark_next;
	_Atomic uint64_t end_mark; /* the newest that was put behind work */
	/* The watcher's own. */
	uint64_t passed_seen;
	uint64_t pending;
	uint64_t pending_since_ns;
	_Atomic uint64_t flagged; /* the position that it gave EPTRACE_MARK_BEHIND, or 0 */
};

static struct stream streams[EPTRACE_MAX_STREAMS];
static struct pointer_table by_key;

static pthread_mutex_t hold = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t marking_done = PTHREAD_COND_INITIALIZER;
static const struct stream *being_marked;
static _Atomic int captures;

static uint16_t index_of(const struct stream *stream)
{
	return stream ? (uint16_t)(stream - streams) : EPTRACE_NO_STREAM;
}

/* The default streams' handles are the same in each context, and one of them in each thread. */
static const void *key_of(void *handle)
{
	static _Thread_local char thread;

	if (handle != STREAM_LEGACY && handle != STREAM_PER_THREAD)
		return handle;

	uintptr_t context = (uintptr_t)driver__current_context();

	return (void *)(handle == STREAM_LEGACY ? context + 1
						: (context << 1) + (uintptr_t)&thread);
}

static struct stream *look_up(const void *key)
{
	static _Thread_local struct stream *last;

	if (last && __atomic_load_n(&last->entry.key, __ATOMIC_RELAXED) == key)
		return last;
	process__lock();
	last = pointer_table__find(&by_key, key);
	process__unlock();
	return last;
}

/* The entries of destroyed streams are used last, since the ring may still tell of their work. */
static struct stream *unused_entry(void)
{
	if (process->stream_count < EPTRACE_MAX_STREAMS)
		return &streams[process->stream_count++];
	for (size_t i = 0; i < EPTRACE_MAX_STREAMS; i++) {
		if (!streams[i].entry.key)
			return &streams[i];
	}
	SAY_ONCE_A_JOB("more than %u streams; the progress of the later ones is not followed",
		       EPTRACE_MAX_STREAMS);
	return NULL;
}

static struct stream *add(void *handle, const void *key)
{
	void *context_handle = NULL;

	cuda->cuStreamGetCtx(handle, &context_handle);

	struct context *context = contexts__find(context_handle);
	struct event_marks *events = context ? event_marks__new(context_handle) : NULL;

	if (!events)
		return NULL;
	/* A context's first stream is added before its first kernel runs. */
	if (exact__marks_all)
		contexts__load_mark_kernel(context);
	process__lock();

	struct stream *known = pointer_table__find(&by_key, key);
	struct stream *stream = known ? NULL : unused_entry();

	if (stream) {
		*stream = (struct stream){ { key, NULL }, handle,
					   context,	  &process->streams[index_of(stream)],
					   events,	  .pending = 0 };
		stream->shared->handle = (uintptr_t)handle;
		stream->shared->device = (uint32_t)context->device;
		pointer_table__add(&by_key, &stream->entry);
	}
	process__unlock();
	if (!stream)
		event_marks__free(events);
	return known ? known : stream;
}

struct stream *streams__find(void *handle)
{
	const void *key = key_of(handle);
	struct stream *stream = process ? look_up(key) : NULL;

	return stream || !process ? stream : add(handle, key);
}

static bool wants_mark(struct stream *stream, enum mark_need need, const struct place *place)
{
	if (need == MARK_NEVER || !stream->context->address)
		return false;

	bool needed = need != MARK_IF_CHEAP || stream->mark_next ||
		      place->position - stream->marked_position >= MAX_UNMARKED;
	/* A clock that was set back must not stop the marks for as long. */
	uint64_t paid_ns =
		MIN(MAX(stream->marks_paid_ns, place->time_ns), place->time_ns + 2 * MARK_BURST_NS);

	stream->mark_next = need == MARK_AROUND;
	stream->marks_paid_ns = paid_ns;
	if (needed || paid_ns >= place->time_ns + MARK_BURST_NS)
		return needed;
	stream->marks_paid_ns += MARK_INTERVAL_NS;
	return true;
}

struct place stream__take_place(struct stream *stream, enum mark_need need)
{
	struct place place = { .stream = index_of(stream), .time_ns = eptrace_now() };

	if (!stream)
		return place;

	struct eptrace_stream *shared = stream->shared;

	python__note_launcher();
	place.position = shared->enqueued + 1;
	if (eptrace_load(&shared->passed) >= 2 * shared->enqueued)
		shared->moved_ns = place.time_ns;
	eptrace_store(&shared->enqueued, place.position);
	stream->newest_ns = place.time_ns;
	if (wants_mark(stream, need, &place)) {
		place.flags = EPTRACE_MARK_BEFORE;
		stream->marked_position = place.position;
		eptrace_store(&shared->marked, 2 * place.position - 1);
	}
	return place;
}

/* Such a mark waits for just what the work behind it waits for, so it holds up nothing else. */
void stream__mark_before(struct stream *stream, const struct place *place)
{
	if (!(place->flags & EPTRACE_MARK_BEFORE))
		return;

	/* A capture that began unseen must not take a mark into its graph. */
	int result = driver__is_capturing(stream->handle)
			     ? CUDA_CAPTURE_IMPLICIT
			     : contexts__put_mark(stream->context, stream->handle,
						  &stream->shared->passed, 2 * place->position - 1);

	if (!result || cuda_error__is_fatal(result))
		return;
	SAY_ONCE_A_JOB("a stream takes no marks (%s), so waits in collectives will go unnoticed",
		       cuda_error__name(result));
	stream->context->address = 0;
	process__lock();
	eptrace_store(&stream->shared->marked, 0);
	process__flag(place->stream, place->position, EPTRACE_MARK_BEFORE, false);
	process__unlock();
}

void stream__mark_behind(struct stream *stream, const struct place *place)
{
	if (!stream)
		return;
	stream->end_mark = 2 * place->position;
	event_marks__post(stream->events, stream->handle, 2 * place->position, true);
}

void stream__clear_word(struct stream *stream, const uint32_t *word)
{
	if (stream)
		contexts__put_word(stream->context, stream->handle, word, 0);
}

void streams__wait_for(void *handle, const struct place *awaited)
{
	if (!awaited->position ||
	    eptrace_load(&process->streams[awaited->stream].passed) >= 2 * awaited->position ||
	    driver__is_capturing(handle))
		return;

	struct stream *stream = streams__find(handle);

	if (!stream || index_of(stream) == awaited->stream)
		return;
	process__lock();

	struct place place = stream__take_place(stream, MARK_NEVER);

	process__append(&place, &(struct eptrace_operation){ .kind = EPTRACE_WORK_WAIT,
							     .number = awaited->position,
							     .peer = awaited->stream });
	process__unlock();
}

/* The GPU may store a later mark meanwhile. */
static void raise_passed(struct eptrace_stream *shared, uint64_t mark)
{
	uint64_t passed = eptrace_load(&shared->passed);

	while (passed < mark && !__atomic_compare_exchange_n(&shared->passed, &passed, mark, true,
							     __ATOMIC_RELAXED, __ATOMIC_RELAXED))
		continue;
}

struct place streams__newest(void *handle)
{
	const struct stream *stream = process ? look_up(key_of(handle)) : NULL;

	return (struct place){ .stream = index_of(stream),
			       .position = stream ? eptrace_load(&stream->shared->enqueued) : 0 };
}

void streams__reached(const struct place *place)
{
	if (place->position)
		raise_passed(&process->streams[place->stream], 2 * place->position);
}

static uint64_t missing_end_mark(const struct stream *stream)
{
	uint64_t mark = 2 * eptrace_load(&stream->shared->enqueued);
	uint64_t passed = eptrace_load(&stream->shared->passed);

	return passed < mark && stream->end_mark < mark ? mark : 0;
}

void streams__mark_end(void *handle)
{
	struct stream *stream = process ? look_up(key_of(handle)) : NULL;
	uint64_t mark = stream ? missing_end_mark(stream) : 0;

	if (mark && !driver__is_capturing(handle))
		stream__mark_behind(stream, &(struct place){ .position = mark / 2 });
}

/* A blocking stream waited for the legacy stream's mark before it began or joined its capture. */
static bool is_in_the_way(const struct stream *stream, void *handle)
{
	return !handle || stream->handle == handle ||
	       (stream->handle == STREAM_LEGACY && !driver__is_capturing(handle) &&
		driver__is_blocking(handle));
}

void streams__hold(void *handle)
{
	pthread_mutex_lock(&hold);
	while (being_marked && is_in_the_way(being_marked, handle))
		pthread_cond_wait(&marking_done, &hold);
}

bool streams__may_capture(void)
{
	return captures;
}

void streams__release(int captures_begun)
{
	captures = MAX(captures + captures_begun, 0);
	pthread_mutex_unlock(&hold);
}

/* Work that nobody can see the end of must not look hung. */
static void forget(struct stream *stream)
{
	struct event_marks *events = stream->events;

	process__lock();
	raise_passed(stream->shared, 2 * stream->shared->enqueued);
	eptrace_store(&stream->shared->marked, 0);
	pointer_table__remove(&by_key, &stream->entry);
	stream->entry.key = NULL;
	process__unlock();
	event_marks__free(events);
}

void streams__forget(void *handle)
{
	struct stream *stream = process ? look_up(handle) : NULL;

	if (stream)
		forget(stream);
}

void streams__forget_context(const struct context *context)
{
	for (size_t i = 0; i < EPTRACE_MAX_STREAMS; i++) {
		if (streams[i].entry.key && streams[i].context == context) {
			event_marks__disown(streams[i].events);
			forget(&streams[i]);
		}
	}
}

/* Only an event that has been seen not to pass says anything of where the stream has not got. */
static void note_pending(struct stream *stream, uint64_t pending, uint64_t now)
{
	struct eptrace_stream *shared = stream->shared;

	if (pending != stream->pending) {
		stream->pending = pending;
		stream->pending_since_ns = now;
	}
	if (pending <= eptrace_load(&shared->passed) || stream->flagged == pending / 2 ||
	    now - stream->pending_since_ns < PENDING_NS)
		return;
	process__lock();
	stream->flagged = pending / 2;
	process__flag(index_of(stream), pending / 2, EPTRACE_MARK_BEHIND, true);
	eptrace_store(&shared->marked, MAX(shared->marked, pending));
	process__unlock();
}

static int poll_events(struct stream *stream, uint64_t now)
{
	struct event_progress progress;
	int result = event_marks__poll(stream->events, &progress);

	raise_passed(stream->shared, progress.passed);
	if (!result)
		note_pending(stream, progress.pending, now);

	uint64_t passed = eptrace_load(&stream->shared->passed);

	if (passed != stream->passed_seen)
		eptrace_store(&stream->shared->moved_ns, now);
	stream->passed_seen = passed;
	return result;
}

/* Takes the hold, and returns the context of a stream that is in use, or NULL. */
static void *hold_if_used(const struct stream *stream)
{
	pthread_mutex_lock(&hold);
	process__lock();

	void *context = stream->entry.key ? stream->context->handle : NULL;

	process__unlock();
	return context;
}

void streams__watch(void (*fail)(void *context, int error, const char *api))
{
	uint64_t now = eptrace_now();

	for (size_t i = 0; process && i < process->stream_count; i++) {
		void *context = hold_if_used(&streams[i]);
		int result = context ? poll_events(&streams[i], now) : 0;

		pthread_mutex_unlock(&hold);
		if (cuda_error__is_fatal(result))
			fail(context, result, EVENT_POLL_API);
	}
}

/* A stream that has yet to pass a mark is known to be busy, and its queue may be full. */
static bool is_quiet(const struct stream *stream)
{
	process__lock();

	uint64_t passed = eptrace_load(&stream->shared->passed);
	bool quiet = passed >= MAX(stream->shared->marked, stream->end_mark) &&
		     eptrace_now() > stream->newest_ns + QUIET_NS;

	process__unlock();
	return quiet;
}

static int put_end_mark(struct stream *stream, void *context, uint64_t mark)
{
	struct cuda_thread_state before = cuda_driver__enter(cuda, context);
	int result = driver__is_capturing(stream->handle)
			     ? CUDA_NOT_READY
			     : event_marks__post(stream->events, stream->handle, mark, false);

	cuda_driver__leave(cuda, before);
	if (result != CUDA_NOT_READY)
		stream->end_mark = MAX(stream->end_mark, mark);
	return result;
}

void streams__mark_quiet(bool all, void (*fail)(void *context, int error, const char *api))
{
	for (size_t i = 0; process && i < process->stream_count; i++) {
		struct stream *stream = &streams[i];
		void *context = hold_if_used(stream);
		bool is_due = context && !captures && stream->handle != STREAM_PER_THREAD &&
			      (all || is_quiet(stream));
		uint64_t mark = is_due ? missing_end_mark(stream) : 0;

		being_marked = mark ? stream : NULL;
		pthread_mutex_unlock(&hold);
		if (!mark)
			continue;

		int result = put_end_mark(stream, context, mark);

		pthread_mutex_lock(&hold);
		being_marked = NULL;
		pthread_cond_broadcast(&marking_done);
		pthread_mutex_unlock(&hold);
		if (cuda_error__is_fatal(result))
			fail(context, result, EVENT_POLL_API);
	}
}

void streams__distrust_events(void)
{
	process__lock();
	for (size_t i = 0; i < process->stream_count; i++) {
		if (streams[i].flagged > eptrace_load(&streams[i].shared->passed) / 2)
			process__flag((uint16_t)i, streams[i].flagged, EPTRACE_MARK_BEHIND, false);
	}
	process__unlock();
}
