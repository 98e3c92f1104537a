#include "analyzer/read/dump/history.h"

/* Without an anchor, the quickest launch has to do. */
static int64_t device_minus_host(const struct history *history)
{
	int64_t quickest = INT64_MAX;

	for (size_t i = history->host.count; i--;) {
		const struct eptrace_host_event *event = history->host.items[i];

		if (event->kind == EPTRACE_CLOCK_ANCHOR)
			return (int64_t)(event->body.anchor.device_ns - event->time_ns);
	}
	ARRAY_FOR_EACH (frame, history->frames) {
		const struct host_call *call = history__call(history, frame->call);

		if (!frame->start || !call || (call->made->flags & EPTRACE_CAPTURED))
			continue;

		int64_t delay = (int64_t)(frame->start->time_ns - call->made->time_ns);

		/* One launch that was held up for long must not pass for a difference of clocks. */
		if (delay >= 0 && delay < 600LL * 1000 * 1000 * 1000 && history->frames.count < 3 &&
		    frame->start->time_ns <= dump__time(frame->dump))
			return 0;
		quickest = MIN(delay, quickest);
	}
	return quickest == INT64_MAX ? 0 : quickest;
}

/* Calls that had ended by the last incident are its business, as is one that then went on. */
static uint64_t first_new_call(const struct history *history)
{
	if (!history->earlier)
		return 1;

	const struct eptrace_progress *then = &history->earlier->header.progress;
	uint64_t taken_ns = history__device_time(history, history->earlier);

	ARRAY_FOR_EACH (kept, history->kept) {
		if (kept->call == then->last_call + 1 && kept->record->time_ns <= taken_ns &&
		    kept->call < history->last->header.progress.last_call)
			return kept->call + 1;
	}
	return then->last_call + 1;
}

static bool has_probes(const struct dump *dump)
{
	return dump->header.frames.bytes && !dump->header.snapshot.frames_lost &&
	       span__find(dump__fact(dump, "layers"), "device");
}

static bool stands_in_unprobed_call(const struct history *history)
{
	const struct host_call *call = history__call(history, history__open_call(history));

	return call && call->unprobed;
}

void history__load(struct history *history)
{
	history->intact = history->checksummed = true;
	history->clock_error_ns = -1;
	ARRAY_FOR_EACH (dump, history->dumps) {
		history->intact &= !(*dump)->damaged_blocks;
		history->checksummed &= (*dump)->checksummed;
	}
	for (size_t i = history->dumps.count; i--;) {
		if (regions__load(&history->regions, history->dumps.items[i]))
			break;
	}
	history__load_frames(history);
	history__load_host(history);
	history->expects_records =
		(history->probed || has_probes(history->last)) && !stands_in_unprobed_call(history);
	history->device_minus_host_ns = device_minus_host(history);
	history->judged_from = first_new_call(history);
}

void history__release(struct history *history)
{
	free(history->regions.spans.items);
	free(history->regions.of_owner);
	free(history->dumps.items);
	free(history->host.items);
	free(history->kept.items);
	free(history->frames.items);
	free(history->calls.items);
	free(history->links);
}

const struct frame *history__frame(const struct history *history, uint64_t call)
{
	return ARRAY_FIND(history->frames, call);
}

const struct host_call *history__call(const struct history *history, uint64_t call)
{
	return ARRAY_FIND(history->calls, call);
}

uint64_t history__open_call(const struct history *history)
{
	const uint64_t ended = history->last->header.progress.last_call;

	/* A receiving launch may complete a call that is older than the last one to end. */
	for (size_t i = ARRAY_FIRST_FROM(history->frames, ended > 8 ? ended - 8 : 1);
	     i < history->frames.count; i++) {
		const struct frame *frame = &history->frames.items[i];
		bool running = !frame->start_only &&
			       (frame->recv_start ? !frame->end : !frame->send_ended);
		/* A long wait takes back the END that another block has recorded. */
		bool reopened =
			frame->recv_start != frame->start || (frame->call == ended && frame->whole);

		if (running && (frame->call > ended ||
				(frame->recv_start && reopened && frame->dump == history->last)))
			return frame->call;
	}
	ARRAY_FOR_EACH (call, history->calls) {
		const struct frame *frame =
			call->pending ? history__frame(history, call->call) : NULL;

		if (call->pending && !(frame && frame->end))
			return call->call;
	}
	return 0;
}

enum eptrace_op history__op(const struct history *history, uint64_t call)
{
	const struct frame *frame = history__frame(history, call);
	const struct host_call *host = history__call(history, call);

	if (frame && frame->op < EPTRACE_OP_COUNT)
		return frame->op;
	return host && host->made->body.call.op < EPTRACE_OP_COUNT ? host->made->body.call.op
								   : EPTRACE_OP_COUNT;
}
