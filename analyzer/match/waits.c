/* Finds the waits that never got their signal: one for each rank, call and peer. */
#include "analyzer/match/discipline.h"

enum {
	STALL_SPREAD = 3,		   /* calls between the ranks of one stall */
	LONG_WAIT_NS = 1000 * 1000 * 1000, /* stuck, even if nothing else says so */
};

static void note_stall(struct matcher *matcher, uint64_t call)
{
	matcher->first_stall = matcher->first_stall ? MIN(matcher->first_stall, call) : call;
	matcher->last_stall = MAX(matcher->last_stall, call);
}

void waits__survey(const struct rank *rank)
{
	const struct history *history = rank->history;
	const struct eptrace_header *first = &history->first->header,
				    *last = &history->last->header;
	struct matcher *matcher = rank->matcher;

	for (size_t i = ARRAY_FIRST_FROM(history->kept, history->judged_from);
	     i < history->kept.count; i++) {
		if (record__gave_up(history->kept.items[i].record))
			note_stall(matcher, history->kept.items[i].call);
	}
	for (size_t i = 0; i < history->dumps.count; i++) {
		const struct eptrace_header *header = &history->dumps.items[i]->header;

		if (header->snapshot.trigger == EPTRACE_ON_HANG &&
		    header->progress.last_call == last->progress.last_call)
			note_stall(matcher, header->progress.last_call + 1);
	}
	if ((!history->probed || !history->expects_records) &&
	    last->first_error.error.code == CUDA_TRAP)
		note_stall(matcher, last->progress.last_call + 1);
	matcher->has_casualty |= last->first_error.error.code ||
				 (matcher->incident->number &&
				  first->snapshot.process_state > EPTRACE_PROCESS_ALIVE &&
				  !(first->flags & EPTRACE_CLOSED));
}

uint64_t waits__last_seen(const struct history *history)
{
	const struct eptrace_header *header = &history->last->header;
	uint64_t host_ns = header->snapshot.time_ns;

	if (header->first_error.error.code)
		host_ns = header->first_error.time_ns;
	else if (header->snapshot.process_state > EPTRACE_PROCESS_ALIVE)
		host_ns = header->snapshot.gone_ns;
	else if (header->snapshot.process_state != EPTRACE_PROCESS_ALIVE)
		host_ns = 0;
	return host_ns ? host_ns + (uint64_t)history->device_minus_host_ns : 0;
}

/* A wait that is merely in progress is no evidence, unless a rank has failed. */
bool wait__matters(struct wait *wait)
{
	const struct matcher *matcher = wait->poll.receiver->matcher;
	bool in_stall = matcher->first_stall &&
			wait->poll.call + STALL_SPREAD >= matcher->first_stall &&
			wait->poll.call <= matcher->last_stall + STALL_SPREAD;

	wait->stuck |= in_stall ||
		       (wait->until_ns && elapsed(wait->since_ns, wait->until_ns) >= LONG_WAIT_NS);
	return wait->stuck || matcher->has_casualty || (!wait->until_ns && wait->poll.record);
}

void wait__store(const struct wait *wait, struct fate fate)
{
	static const char *const fates[] = {
		[UNKNOWN] = "unknown",	   [UNSENT] = "unsent", [LATE] = "late",
		[ELSEWHERE] = "elsewhere", [WIPED] = "wiped",	[OVERWRITTEN] = "overwritten",
		[REJECTED] = "rejected",   [UNREAD] = "unread", [LOST] = "lost",
	};
	const struct poll *poll = &wait->poll;
	struct row *row = &poll->receiver->matcher->waits;
	const bool rises = discipline__of(&poll->place)->arrival == ARRIVAL_RISES;

	if (poll->sender)
		poll__pair(poll)->troubled_call = poll->call;
	poll__begin_row(poll, row);
	ROW_PUT(row, known_if(poll->key, poll->place.bank), known_if(poll->key, poll->place.slot),
		known_if(poll->record, wait->word), nonzero(wait->until_ns),
		known_if(wait->until_ns, MAX(elapsed(wait->since_ns, wait->until_ns), 0)),
		wait->stuck, fate.proven, nonzero(fate.other_call), nonzero(wait->event),
		nonzero(fate.sent_event), nonzero(fate.other_event),
		rises && place__has_flag(&poll->place, EPTRACE_REGION_ACCUMULATES));
	row__word(row, wait->ending);
	row__word(row, fates[fate.kind]);
	row__word(row, fate.place);
	row__insert(row);
}

static struct wait wait_from(struct rank *receiver, uint64_t call,
			     const struct eptrace_record *record, int64_t event, uint64_t until_ns)
{
	const struct frame *frame = history__frame(receiver->history, call);
	struct wait wait = {
		.word = record->kind == EPTRACE_MASK ? 0 : record->value,
		.event = event,
		.ending = record->kind == EPTRACE_WAITING ? "open" : "timeout",
		.since_ns = (frame && frame->recv_start ? frame->recv_start : record)->time_ns,
		.until_ns = until_ns,
		.stuck = record->kind != EPTRACE_WAITING,
	};

	poll__decode(&wait.poll, receiver, call, record, history__op(receiver->history, call));
	return wait;
}

static bool has_moved_on(const struct history *history, const struct frame *frame)
{
	const struct eptrace_progress *now = &history->last->header.progress;

	return frame->end || now->launches_ended > frame->dump->header.progress.launches_ended;
}

/* Also stores the call's masks. */
static void list_waits(struct rank *receiver, uint64_t call)
{
	const struct history *history = receiver->history;
	const struct frame *frame = history__frame(history, call);
	struct matcher *matcher = receiver->matcher;
	uint64_t timeout_ns = 0; /* a trap ends the other waits of its kernel too */

	for (size_t i = ARRAY_FIRST_FROM(history->kept, call);
	     i < history->kept.count && history->kept.items[i].call == call; i++) {
		const struct eptrace_record *record = history->kept.items[i].record;
		struct wait wait = wait_from(receiver, call, record, history__kept_id(history, i),
					     record->time_ns);

		if (record->kind == EPTRACE_MASK) {
			poll__begin_row(&wait.poll, &matcher->masks);
			ROW_PUT(&matcher->masks, record->value != 0, wait.event);
			row__insert(&matcher->masks);
		}
		if (record->kind == EPTRACE_TIMEOUT ||
		    (record->kind == EPTRACE_MASK && record->value))
			ARRAY_ADD(matcher->open, wait);
		if (!timeout_ns && record__gave_up(record))
			timeout_ns = record->time_ns;
	}
	if (!frame || (!matcher->open.count && has_moved_on(history, frame)))
		return;
	for (uint32_t cell = 0; cell < history->frame_records; cell++) {
		const struct eptrace_record *record =
			history__record_if(frame, cell, KIND(WAITING));

		if (record)
			ARRAY_ADD(matcher->open,
				  wait_from(receiver, call, record,
					    history__cell_id(history, frame, cell),
					    timeout_ns ?: waits__last_seen(history)));
	}
}

/* For each peer: its timeouts, then its masks, then its open waits. */
static int compare_waits(const void *left, const void *right)
{
	static const int order[EPTRACE_RECORD_KIND_END] = {
		[EPTRACE_MASK] = 1, [EPTRACE_WAITING] = 2
	};
	const struct wait *a = left, *b = right;
	const int by_kind = order[a->poll.record->kind] - order[b->poll.record->kind];

	return COMPARE(a->poll.place.peer, b->poll.place.peer) ?: by_kind ?: COMPARE(a->event, b->event);
}

/* Returns the next peer's first record. A mask with no wait before it is the user's own doing. */
static size_t judge_peer(const struct matcher *matcher, size_t at)
{
	const struct wait *records = matcher->open.items;
	struct wait wait = records[at];
	bool waited = false;

	for (; at < matcher->open.count && records[at].poll.place.peer == wait.poll.place.peer;
	     at++) {
		const struct eptrace_record *record = records[at].poll.record;

		if (record->kind == EPTRACE_MASK)
			wait.ending = "masked";
		waited |= record->kind == EPTRACE_WAITING || record__gave_up(record);
		if (record->kind != EPTRACE_WAITING || record->address != wait.poll.record->address)
			continue;
		wait.looked_ns = record->time_ns;
		if (wait.poll.record->kind == EPTRACE_MASK)
			wait.word = record->value;
	}
	if (!waited || !wait__matters(&wait))
		return at;
	if (discipline__of(&wait.poll.place) == &sums)
		sum__judge(&wait);
	else
		wait__store(&wait, wait__fate(wait));
	return at;
}

void waits__judge(struct rank *receiver, uint64_t call)
{
	struct matcher *matcher = receiver->matcher;

	matcher->open.count = 0;
	list_waits(receiver, call);
	ARRAY_SORT(matcher->open, compare_waits);
	for (size_t at = 0; call >= receiver->history->judged_from && at < matcher->open.count;)
		at = judge_peer(matcher, at);
}

/* An update is left out if another rank's, for the same call, may have been overwritten. */
void waits__store_host_masks(struct matcher *matcher)
{
	uint64_t first_sure = 0;

	ARRAY_FOR_EACH (rank, matcher->ranks) {
		const struct history *history = rank->history;

		if (history->host.count && history->host.items[0]->serial > 1)
			first_sure = MAX(first_sure, history->host.items[0]->call + 1);
	}
	ARRAY_FOR_EACH (rank, matcher->ranks) {
		const struct history *history = rank->history;

		for (size_t i = 0; i < history->host.count; i++) {
			const struct eptrace_host_event *event = history->host.items[i];

			if (event->kind != EPTRACE_MASK_UPDATE || event->call < first_sure ||
			    event->body.mask.peer >= matcher->incident->rank_count)
				continue;
			ROW_PUT(&matcher->masks, matcher->incident->verdict, history->rank,
				event->call + 1, event->body.mask.peer,
				event->body.mask.masked != 0, history->first_id + (int64_t)i);
			row__insert(&matcher->masks);
		}
	}
}
