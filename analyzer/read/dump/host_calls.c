/* The host's side of a history: its events in order, and the calls that they describe. */
#include "analyzer/read/dump/history.h"

/* How many later calls may come between a call and an event that belongs to it. */
enum { MAX_LOOK_BACK = 256 };

typedef const struct eptrace_host_event *event_pointer;

static int compare_events(const void *left, const void *right)
{
	return COMPARE((*(const event_pointer *)left)->serial,
		       (*(const event_pointer *)right)->serial);
}

static void merge_events(struct history *history, const struct dump *dump)
{
	const struct eptrace_section *section = &dump->header.host;
	const uint64_t capacity = section->bytes / sizeof(struct eptrace_host_event);
	const uint64_t oldest = capacity ? dump->header.progress.host_count % capacity : 0;
	bool sorted = true;

	for (uint64_t i = 0; i < capacity; i++) {
		uint64_t index = oldest + i - (oldest + i < capacity ? 0 : capacity);
		event_pointer event =
			dump__read(dump, section, index * sizeof(*event), sizeof(*event));

		if (!event || !event->kind ||
		    event->check != eptrace_entry__check(event, sizeof(*event)) ||
		    (event->serial - 1) % capacity != index || event->call > INT64_MAX / 2)
			continue;
		history->has_unknown_events |= event->kind >= EPTRACE_HOST_KIND_END;
		if (event->kind >= EPTRACE_HOST_KIND_END)
			continue;
		sorted &= !history->host.count ||
			  history->host.items[history->host.count - 1]->serial < event->serial;
		ARRAY_ADD(history->host, event);
	}
	if (!sorted)
		ARRAY_SORT_UNIQUE(history->host, compare_events);
}

static struct host_call *recent_call(struct history *history, uint64_t number)
{
	size_t count = history->calls.count;

	for (size_t i = count; i-- && count - i <= MAX_LOOK_BACK;) {
		if (history->calls.items[i].call <= number)
			return history->calls.items[i].call == number ? &history->calls.items[i]
								      : NULL;
	}
	return NULL;
}

static void attach_launch(struct history *history, struct host_call *call, size_t index)
{
	event_pointer event = history->host.items[index];

	call->unprobed |= event->flags & EPTRACE_UNPROBED;
	if (call->launch)
		return;
	call->launch = &event->body.launch;
	call->event = index;
	call->inferred = event->flags & EPTRACE_INFERRED;
}

static void add_call(struct history *history, size_t index, uint64_t number, enum pause pause)
{
	/* A refused call gave its number back; the event that says so may be lost. */
	while (history->calls.count &&
	       history->calls.items[history->calls.count - 1].call >= number)
		history->calls.count--;

	const struct host_call *last = recent_call(history, number - 1);
	struct host_call call = { .call = number,
				  .made = history->host.items[index],
				  .event = index,
				  .wrong = -1,
				  .preceded_by = pause,
				  .while_pending = last && last->launch && !last->completed };

	ARRAY_ADD(history->calls, call);
}

/* Counts the newest call as one of the replay that began with `first`. */
static void count_in_replay(struct history *history, uint64_t first)
{
	struct host_call *newest = &history->calls.items[history->calls.count - 1];
	const uint64_t before = newest->call - first;

	if (first && before < history->calls.count && (newest - before)->call == first)
		(newest - before)->replay_calls = (uint32_t)before + 1;
}

static void collect_calls(struct history *history)
{
	event_pointer made = NULL;
	enum pause pause = PAUSE_NONE;
	uint64_t replay_from = 0; /* the first call of the latest replay whose start is on record */

	for (size_t i = 0; i < history->host.count; i++) {
		event_pointer event = history->host.items[i];
		struct host_call *call = recent_call(history, event->call);

		/* Within a call, a gap that unknown events may have left is no loss. */
		if (made && history->host.items[i - 1]->serial + 1 != event->serial &&
		    !(history->has_unknown_events && event->call == made->call))
			made = NULL;
		if (event->kind == EPTRACE_CALL)
			made = event->flags & EPTRACE_CAPTURED ? NULL : event;
		if (event == made && made->call && made->body.call.phases != EPTRACE_RECV) {
			add_call(history, i, event->call, pause);
			pause = PAUSE_NONE;
			if (made->flags & EPTRACE_REPLAYED)
				count_in_replay(history, replay_from);
		} else if (event == made && call) {
			call->completion = made;
		} else if (event->kind == EPTRACE_GRAPH_REPLAY) {
			replay_from = event->call + 1;
		} else if (event->kind == EPTRACE_LAUNCH && made && call) {
			attach_launch(history, call, i);
			call->completed |= made->body.call.phases != EPTRACE_SEND;
		} else if (event->kind == EPTRACE_CALL_FAILED && made && history->calls.count &&
			   history->calls.items[history->calls.count - 1].made == made) {
			pause = history->calls.items[--history->calls.count].preceded_by;
		} else if (event->kind == EPTRACE_OUTPUT_CHECK && call) {
			call->wrong = (call->wrong > 0 ? call->wrong : 0) +
				      (uint32_t)event->body.output.wrong;
		} else if (event->kind == EPTRACE_MASK_RESET ||
			   event->kind == EPTRACE_BANKS_CLEANED) {
			pause = PAUSE_RESET;
		} else if (event->kind == EPTRACE_BANKS_OVERWRITTEN) {
			pause = PAUSE_OVERWRITE;
		} else if (event->kind == EPTRACE_HOST_BARRIER && pause == PAUSE_NONE) {
			pause = PAUSE_BARRIER;
		}
	}
}

/* A snapshot may catch a replay whose calls are still being written. Those are counted last. */
static void forget_unfinished_replay(struct history *history)
{
	for (size_t i = history->calls.count; i--;) {
		struct host_call *call = &history->calls.items[i];

		if (call->call <= history->calls_made)
			break;
		call->replay_calls = 0;
	}
}

/* A rank that stands in the update before a dispatch waits in that call, made or not. */
static void wait_in_update(struct history *history, size_t index)
{
	static const struct eptrace_launch unseen;
	event_pointer update = history->host.items[index];

	if (update->serial <= history->first->header.progress.host_count)
		history->first_calls_made = MAX(history->first_calls_made, update->call + 1);
	if (update->call == history->calls_made) {
		add_call(history, index, ++history->calls_made, PAUSE_NONE);
		history->calls.items[history->calls.count - 1].completed = true;
	}

	struct host_call *call = ARRAY_FIND(history->calls, update->call + 1);

	if (call) {
		call->launch = call->launch ?: &unseen;
		call->pending = true;
	}
}

/* Launches end in order, so those that have not are the last ones. */
static void mark_pending(struct history *history)
{
	const struct eptrace_progress *progress = &history->last->header.progress;
	uint64_t left = progress->launches_enqueued - progress->launches_ended;

	if (progress->launches_enqueued < progress->launches_ended)
		return;
	for (size_t i = history->host.count; left && i--;) {
		event_pointer event = history->host.items[i];

		if (event->kind == EPTRACE_HANDLE_UPDATE && (event->flags & EPTRACE_COLLECTIVE)) {
			wait_in_update(history, i);
			left--;
		}
		if (event->kind != EPTRACE_LAUNCH || (event->flags & EPTRACE_CAPTURED))
			continue;

		struct host_call *call = ARRAY_FIND(history->calls, event->call);

		if (call)
			call->pending = true;
		left--;
	}
}

/* The index of the CALL that a frame's START names, or SIZE_MAX. */
static size_t origin_of(const struct history *history, const struct frame *frame)
{
	if (!frame->start || !frame->start->value || !history->host.count)
		return SIZE_MAX;

	uint64_t newest = history->host.items[history->host.count - 1]->serial;
	struct eptrace_host_event wanted = { .serial = newest -
						       (uint32_t)(newest - frame->start->value) };
	event_pointer key = &wanted;
	const event_pointer *found = bsearch(&key, history->host.items, history->host.count,
					     sizeof(event_pointer), compare_events);

	return found && (*found)->kind == EPTRACE_CALL ? (size_t)(found - history->host.items)
						       : SIZE_MAX;
}

static bool host_missed_replays(const struct history *history)
{
	ARRAY_FOR_EACH (frame, history->frames) {
		size_t origin = origin_of(history, frame);

		if (origin == SIZE_MAX)
			continue;

		event_pointer made = history->host.items[origin];
		const struct host_call *call = history__call(history, frame->call);
		bool replay_seen = call && (call->made->flags & EPTRACE_REPLAYED);

		if (made->flags & EPTRACE_CAPTURED ? !replay_seen : made->call != frame->call)
			return true;
	}
	return false;
}

static struct host_call call_at(struct history *history, size_t origin)
{
	event_pointer made = history->host.items[origin];
	const struct host_call *known = history__call(history, made->call);
	struct host_call call = { .made = made, .event = origin, .wrong = -1, .completed = true };

	if (known && known->made == made)
		return *known;
	if (origin + 1 < history->host.count &&
	    history->host.items[origin + 1]->kind == EPTRACE_LAUNCH)
		attach_launch(history, &call, origin + 1);
	return call;
}

/* Numbers the calls as the device did. Those older than every frame cannot be placed. */
static void renumber_calls(struct history *history)
{
	__typeof__(history->calls) renumbered = { 0 };
	uint64_t next = history->last->header.progress.last_call + 1;
	uint64_t newest_serial = 0;

	ARRAY_FOR_EACH (frame, history->frames) {
		size_t origin = origin_of(history, frame);

		if (origin == SIZE_MAX)
			continue;

		struct host_call call = call_at(history, origin);

		call.call = frame->call;
		ARRAY_ADD(renumbered, call);
		next = MAX(next, call.call + 1);
		newest_serial = MAX(newest_serial, call.made->serial);
	}
	ARRAY_FOR_EACH (call, history->calls) {
		if (call->made->serial > newest_serial && call->pending) {
			call->call = next++;
			ARRAY_ADD(renumbered, *call);
		}
	}
	free(history->calls.items);
	history->calls = renumbered;
	history->calls_made = next - 1;
}

void history__load_host(struct history *history)
{
	ARRAY_FOR_EACH (dump, history->dumps)
		merge_events(history, *dump);
	history->event_count += history->host.count;
	history->calls_made = history->last->header.progress.calls_made;
	history->first_calls_made = history->first->header.progress.calls_made;
	collect_calls(history);
	forget_unfinished_replay(history);
	mark_pending(history);
	if (host_missed_replays(history))
		renumber_calls(history);
}
