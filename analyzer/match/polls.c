/* Which signal each poll read. */
#include "analyzer/match/poll.h"

#include <sys/param.h>

enum {
	CALLS_TO_SETTLE = 64,
	MAX_READERS = 64,
};

struct match {
	enum outcome outcome;
	struct signal signal;
	bool proven;
	bool own_unsent;
	bool certain; /* no other signal can have been read, so it bounds the clocks */
};

static bool has_flag(const struct poll *poll, uint32_t flag)
{
	return poll->place.region && (poll->place.region->flags & flag);
}

static bool has_value(struct signal signal, uint32_t value)
{
	return signal.send && signal.send->value == value;
}

static bool ended_before(const struct matcher *matcher, const struct poll *poll, uint64_t sender_ns)
{
	return clocks__prove_order(matcher->clocks,
				   (struct moment){ poll->receiver, poll->record->time_ns },
				   (struct moment){ poll->sender, sender_ns });
}

/* After trouble, a signal of an earlier call may still be on its way to a slot that looks clean. */
static bool is_settled(const struct matcher *matcher, const struct poll *poll)
{
	uint64_t troubled = matcher__pair(matcher, poll->receiver, poll->sender)->troubled_call;

	return !troubled || poll->step->call > troubled + CALLS_TO_SETTLE;
}

static enum slot_state state_of(const struct matcher *matcher, const struct poll *poll)
{
	struct window *window = &matcher->windows[poll->receiver];
	uint64_t call = poll->step->call;

	if (has_flag(poll, EPTRACE_REGION_READER_RESETS)) {
		const struct step *before = window__step(window, call - 1);

		return call == 1 || (before && !key_range__holds(&before->polled, poll->key))
			       ? SLOT_CLEAN
			       : SLOT_UNKNOWN;
	}

	return window__slot_state(window, call, poll->key, poll->record->time_ns);
}

static bool would_accept(const struct poll *poll, struct signal signal)
{
	uint32_t tag_mask = poll->place.region ? poll->place.region->tag_mask : 0;

	return signal.send ? !((signal.send->value ^ poll->record->value) & tag_mask) : !tag_mask;
}

/* The word is what the sender sent in this call. It may have sent the same before. */
static struct match match_own(const struct matcher *matcher, const struct poll *poll,
			      struct signal own, enum slot_state state)
{
	bool crossed =
		(own.send->kind == EPTRACE_CNT_SENT) != (poll->record->kind == EPTRACE_CNT_GOT);
	struct match match = { crossed ? OUTCOME_CROSSED : OUTCOME_OK, own, .proven = true };
	bool possible = clocks__allow_signal(
		matcher->clocks, (struct moment){ poll->sender, own.send->time_ns },
		(struct moment){ poll->receiver, poll->record->time_ns });

	if (possible && has_flag(poll, EPTRACE_REGION_NETWORK))
		possible = !proxy__delivered_after(&matcher->proxies[poll->receiver],
						   poll->step->frame, poll->record, &poll->place);
	if (possible && state == SLOT_CLEAN && is_settled(matcher, poll)) {
		match.certain = true;
		return match;
	}

	struct signal earlier = matcher__nearest_signal(matcher, poll->sender, poll->step->call, -1,
							poll->receiver, poll->key);

	if (!possible && has_value(earlier, poll->record->value))
		return (struct match){ OUTCOME_STALE, earlier, .proven = true,
				       .own_unsent =
					       ended_before(matcher, poll, own.send->time_ns) };
	if (state == SLOT_DIRTY && earlier.send && would_accept(poll, earlier))
		match.outcome = OUTCOME_UNCLEANED;
	match.certain = possible && earlier.send && earlier.send->value != poll->record->value;
	return match;
}

/* Dumps are not taken at one instant, and a rank may die between a signal and its record. */
static bool surely_unsent(const struct matcher *matcher, const struct poll *poll, struct signal own)
{
	const struct history *sender = matcher->windows[poll->sender].history;

	if (own.step)
		return own.step->frame->whole && own.step->frame->send_ended;
	if (!sender->intact || sender->last->header.progress.last_call >= poll->step->call)
		return false;
	return sender->last->header.snapshot.process_state > EPTRACE_PROCESS_ALIVE ||
	       (sender->last->is_snapshot &&
		ended_before(matcher, poll, history__device_time(sender, sender->last)));
}

/* The sender has no signal in this call that the word could be. */
static struct match match_other(const struct matcher *matcher, const struct poll *poll,
				struct signal own, enum slot_state state)
{
	const uint64_t call = poll->step->call;
	const uint32_t word = poll->record->value;
	struct signal earlier =
		matcher__nearest_signal(matcher, poll->sender, call, -1, poll->receiver, poll->key);
	struct signal later =
		matcher__nearest_signal(matcher, poll->sender, call, 1, poll->receiver, poll->key);
	bool adds = has_flag(poll, EPTRACE_REGION_ACCUMULATES);
	uint32_t rest = adds && own.send ? word - own.send->value : word;
	bool may_be_later = own.send && has_value(later, rest) &&
			    !ended_before(matcher, poll, later.send->time_ns);
	bool may_be_earlier = has_value(earlier, word) || has_value(earlier, rest);
	struct match stale = { .outcome = OUTCOME_STALE,
			       .signal = earlier,
			       .proven = !may_be_later };

	if (may_be_earlier && own.send && (state != SLOT_CLEAN || !may_be_later)) {
		stale.own_unsent = ended_before(matcher, poll, own.send->time_ns);
		return stale;
	}
	if (may_be_earlier && !own.send && state == SLOT_DIRTY) {
		stale.own_unsent = surely_unsent(matcher, poll, own);
		stale.outcome = stale.own_unsent ? OUTCOME_STALE : OUTCOME_UNCLEANED;
		return stale;
	}
	if (may_be_later)
		return (struct match){ OUTCOME_FUTURE, later, .proven = true };
	return (struct match){ .outcome = OUTCOME_UNMATCHED };
}

static struct match find_match(const struct matcher *matcher, const struct poll *poll)
{
	if (poll->sender == NO_RANK)
		return (struct match){ .outcome = OUTCOME_UNMATCHED };

	struct signal own =
		matcher__signal(matcher, poll->sender, poll->step->call, poll->receiver, poll->key);

	/* A barrier's word is a running total, and only one that is the sender's own names it. */
	if (poll->record->kind == EPTRACE_BARRIER_PASS)
		return (struct match){ own.send ? OUTCOME_OK : OUTCOME_UNMATCHED, own,
				       .certain = own.send && poll->key };
	if (has_value(own, poll->record->value))
		return match_own(matcher, poll, own, state_of(matcher, poll));
	return match_other(matcher, poll, own, state_of(matcher, poll));
}

static void keep_match(struct matcher *matcher, const struct poll *poll, const struct match *match)
{
	struct history *history = matcher->windows[poll->receiver].history;
	struct link *link =
		&history->links[history__cell_index(history, poll->step->frame, poll->cell)];
	const struct send *send = match->signal.send;
	struct row *row = &matcher->anomalies;

	link->outcome = match->outcome;
	if (!send)
		return;
	link->has_signal = true;
	link->calls_later = (int)(match->signal.step->call - poll->step->call);
	link->cell = send->cell;
	if (match->certain)
		clocks__note_signal(matcher->clocks, poll->step->call,
				    (struct moment){ poll->sender, send->time_ns },
				    (struct moment){ poll->receiver, poll->record->time_ns });
	if (match->outcome == OUTCOME_OK)
		return;
	matcher__pair(matcher, poll->receiver, poll->sender)->troubled_call = poll->step->call;
	if (!poll__begin_anomaly(matcher, poll, match->outcome, match->proven))
		return;
	row__int(row, poll__event_id(matcher, poll, poll->cell));
	row__int(row, matcher__signal_id(matcher, poll->sender, match->signal));
	row__int(row, !match->own_unsent);
	row__word(row, send->kind == EPTRACE_CNT_SENT ? "count" : "flag");
	row__int(row, match->signal.step->call);
	row__insert(row);
}

/* Returns true for the first of a peer's lanes in a call. */
static bool count_wait(struct matcher *matcher, const struct poll *poll)
{
	struct pair *pair = matcher__pair(matcher, poll->receiver, poll->sender);
	const struct eptrace_record *start = poll->step->frame->recv_start;
	int64_t waited = start ? clocks__elapsed(start->time_ns, poll->record->time_ns) : 0;
	bool first = pair->polled_call != poll->step->call;

	if (first) {
		pair->polled_call = poll->step->call;
		pair->call_wait_ns = 0;
		pair->calls++;
	}
	if (waited > (int64_t)pair->call_wait_ns) {
		pair->total_wait_ns += waited - pair->call_wait_ns;
		pair->call_wait_ns = waited;
		pair->max_wait_ns = MAX(pair->max_wait_ns, pair->call_wait_ns);
	}
	return first;
}

static uint32_t tokens_in(const struct poll *poll)
{
	uint32_t word = has_flag(poll, EPTRACE_REGION_NEGATED) ? 0U - poll->record->value
							       : poll->record->value;

	return (word & poll->place.region->count_mask) - 1;
}

void polls__match(struct matcher *matcher, uint32_t receiver, struct step *step)
{
	const uint32_t cells = matcher->windows[receiver].history->frame_records;
	struct poll poll = { .receiver = receiver, .step = step };
	uint32_t readers[MAX_READERS], last_sender = NO_RANK;
	size_t reader_count = 0;

	for (poll.cell = 0; poll.cell < cells; poll.cell++) {
		poll.record =
			history__record_if(step->frame, poll.cell, POLL_KINDS | KIND(READ_BEGIN));
		if (!poll.record)
			continue;
		if (poll.record->kind == EPTRACE_READ_BEGIN) {
			if (reader_count < MAX_READERS)
				readers[reader_count++] = poll.cell;
			continue;
		}
		poll__decode(matcher, &poll);

		struct match match = find_match(matcher, &poll);

		keep_match(matcher, &poll, &match);
		if (poll.sender != NO_RANK && count_wait(matcher, &poll) &&
		    match.outcome == OUTCOME_OK && poll.record->kind == EPTRACE_CNT_GOT &&
		    poll.key && poll.place.region->count_mask)
			step->frame->recv_tokens =
				MAX(step->frame->recv_tokens, 0) + tokens_in(&poll);
		if (poll.key)
			key_range__add(&step->polled, poll.key);
		if (poll.record->time_ns >= step->last_poll_ns) {
			step->last_poll_ns = poll.record->time_ns;
			last_sender = poll.sender;
		}
	}
	if (last_sender != NO_RANK)
		matcher__pair(matcher, receiver, last_sender)->times_last++;
	reads__check(matcher, receiver, step, readers, reader_count);
}
