#include "tracer/supervisor/call_patterns.h"

#include "tracer/supervisor/clock.h"

#include <sys/param.h>

/* New patterns come in bursts, which one snapshot can cover. */
#define SETTLE (2 * SECOND)

/* Bounds the time that a look takes. */
enum { MAX_EVENTS_A_LOOK = 2048 };

static void note(struct call_patterns *patterns, uint64_t *known, size_t room, uint64_t pattern,
		 const struct eptrace_host_event *event)
{
	size_t i = 0;

	pattern |= 1;
	while (i < room && known[i] && known[i] != pattern)
		i++;
	if (i == room || known[i])
		return;
	known[i] = pattern;
	if (patterns->new_serial)
		return;
	patterns->new_serial = event->serial;
	patterns->new_call = event->call;
	patterns->new_at = clock__now();
}

static uint64_t shape_of(const struct eptrace_host_event *event)
{
	const struct eptrace_call *call = &event->body.call;
	const struct eptrace_call_settings *settings = &event->body.set_call.settings;
	const uint64_t parts[] = {
		0,
		call->op,
		call->phases,
		call->layout,
		call->dtype,
		call->hidden,
		call->topk,
		event->graph != 0,
		event->flags & EPTRACE_UNORDERED,
		settings->max_tokens,
		settings->experts,
		settings->channels,
		settings->queue_tokens,
	};

	return eptrace_entry__sum(parts, sizeof(parts));
}

static uint64_t bit_of(uint32_t handle)
{
	return 1ULL << handle % 64;
}

/* Where launches name no bank, the counts of calls stand in for it. */
static void read_call(struct call_patterns *patterns, const struct eptrace_host_event *event)
{
	const struct eptrace_host_event *before = &patterns->sender;
	const uint64_t parts[] = {
		0,
		shape_of(event),
		shape_of(before),
		event->handle != before->handle,
		!(patterns->odd_handles & bit_of(event->handle)) ==
			!(patterns->odd_handles & bit_of(before->handle)),
		event->call % 2,
		patterns->is_pending,
		patterns->is_overwritten,
	};

	patterns->relation = 0;
	patterns->is_pending = event->body.call.phases == EPTRACE_SEND;
	if (!(event->body.call.phases & EPTRACE_SEND)) {
		/* It may tell more of the call's shape than its send did. */
		if (event->body.set_call.settings.queue_tokens)
			note(patterns, patterns->known, CALL_PATTERNS_MAX, shape_of(event), event);
		return;
	}
	patterns->is_overwritten = false;
	patterns->replay_calls += !!(event->flags & EPTRACE_REPLAYED);
	patterns->relation = eptrace_entry__sum(parts, sizeof(parts)) | 1;
	patterns->odd_handles ^= bit_of(event->handle);
	patterns->sender = *event;
	note(patterns, patterns->known, CALL_PATTERNS_MAX, patterns->relation, event);
}

static bool overlap(struct eptrace_range one, struct eptrace_range other)
{
	return MAX(one.address, other.address) <
	       MIN(one.address + one.bytes, other.address + other.bytes);
}

static void read_launch(struct call_patterns *patterns, const struct eptrace_host_event *event)
{
	const struct eptrace_launch *launch = &event->body.launch;
	const struct eptrace_launch *before = &patterns->launch;
	const uint64_t parts[] = {
		0,
		patterns->relation,
		launch->signal_bank && launch->signal_bank == before->signal_bank,
		overlap(launch->receive, before->receive),
		overlap(launch->receive, before->staging),
	};

	if (!patterns->relation)
		return;
	if (parts[2] || parts[3] || parts[4])
		note(patterns, patterns->known, CALL_PATTERNS_MAX,
		     eptrace_entry__sum(parts, sizeof(parts)), event);
	patterns->launch = *launch;
	patterns->relation = 0;
}

/* The ranks' graphs must have equally many calls. */
static void read_replay(struct call_patterns *patterns, const struct eptrace_host_event *event)
{
	if (patterns->replay_calls)
		note(patterns, patterns->replay_lengths, REPLAY_LENGTHS_MAX,
		     2 * patterns->replay_calls, event);
	patterns->replay_calls = 0;
}

static void read_mark(struct call_patterns *patterns, const struct eptrace_host_event *event)
{
	const struct eptrace_job_mark_change *change = &event->body.job_mark;
	const uint64_t strides[] = { (uint64_t)change->mark.number - change->before,
				     change->call - change->before_call };

	if (!change->known || !change->before_call || change->index >= EPTRACE_MAX_JOB_MARKS)
		return;
	for (size_t i = 0; i < 2; i++)
		note(patterns, patterns->strides[change->index][i], MARK_STRIDES_MAX,
		     change->communicator + 2 * strides[i], event);
}

static void read_event(struct call_patterns *patterns, const struct eptrace_host_event *event)
{
	if (event->flags & EPTRACE_CAPTURED)
		return;
	if (event->kind == EPTRACE_CALL)
		read_call(patterns, event);
	else if (event->kind == EPTRACE_LAUNCH)
		read_launch(patterns, event);
	else if (event->kind == EPTRACE_GRAPH_REPLAY)
		read_replay(patterns, event);
	else if (event->kind == EPTRACE_BANKS_CLEANED || event->kind == EPTRACE_BANKS_OVERWRITTEN)
		patterns->is_overwritten = event->kind == EPTRACE_BANKS_OVERWRITTEN;
	else if (event->kind == EPTRACE_JOB_MARK)
		read_mark(patterns, event);
	else if (event->kind == EPTRACE_OUTPUT_CHECK && event->body.output.wrong)
		note(patterns, &patterns->wrong_output, 1, 1, event);
	else if (event->kind == EPTRACE_HANDLE_CREATE)
		patterns->odd_handles &= ~bit_of(event->handle);
}

bool call_patterns__look(struct call_patterns *patterns, const struct ring_view *ring)
{
	const struct eptrace_host_event *events = ring_view__at(ring, ring->fixed.host);
	const struct eptrace_progress *progress = &ring->live->progress;
	const uint64_t capacity = ring->fixed.host.bytes / sizeof(*events);
	const uint64_t count = eptrace_load(&progress->host_count);

	if (count - patterns->serial > capacity)
		patterns->serial = count - MIN(count, MIN(capacity, MAX_EVENTS_A_LOOK));
	for (int read = 0; patterns->serial < count && read < MAX_EVENTS_A_LOOK;
	     patterns->serial++, read++) {
		const struct eptrace_host_event event = events[patterns->serial % capacity];

		if (event.serial == patterns->serial + 1 &&
		    event.check == eptrace_entry__check(&event, sizeof(event)))
			read_event(patterns, &event);
		else if (patterns->serial + 1 == count)
			break; /* It is still being written. */
	}
	return patterns->new_serial && (clock__now() > patterns->new_at + SETTLE ||
					count > patterns->new_serial + capacity / 4 ||
					(ring->fixed.frame_count &&
					 eptrace_load(&progress->last_call) >
						 patterns->new_call + ring->fixed.frame_count / 4));
}
