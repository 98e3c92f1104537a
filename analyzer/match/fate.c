/* What became of the signal that a wait never got. */
#include "analyzer/match/discipline.h"

/* No link holds a signal back for this long, so a slot that lacks it by then has lost it. */
enum { LONGEST_FLIGHT_NS = 100 * 1000 * 1000 };

static const struct fate unknown = { .kind = UNKNOWN }, unsent = { UNSENT, .proven = true };

/* A sender may count up in several steps to the word that one poll awaits. The last use tells. */
static uint32_t signals_a_poll(const struct poll *poll)
{
	const struct signal used = poll__next_signal(poll, EARLIER);
	const struct step *step = used.step ? window__step(poll->receiver, used.step->call) : NULL;
	uint32_t polls = step && poll->key ? frame__polls_of(step->frame, poll->record) : 0;

	return polls && step->frame->whole && step->frame->end ? used.count / polls : 0;
}

/*
 * Returns true if it is surely the awaited signal. It may also be that of another lane of the same
 * bank, where not all are recorded.
 */
static bool find_own_signal(struct wait *wait)
{
	struct poll *poll = &wait->poll;
	const struct frame *frame = history__frame(poll->receiver->history, poll->call);
	const uint32_t steps = signals_a_poll(poll);

	poll->ordinal = frame ? frame__polls_of(frame, poll->record) : 0;

	const uint32_t awaited = (poll->ordinal + 1) * MAX(steps, 1) - 1;

	poll->own = poll__signal(poll, poll->call, awaited);
	if (poll->own.count) {
		poll->own.send = awaited < poll->own.count ? poll->own.send : NULL;
		return poll->key && (poll->own.count == 1 || (frame && frame->whole)) &&
		       (steps || !wait->word || poll->ordinal || poll->own.step->frame->send_ended);
	}
	if (poll->own.step && poll->key && poll->place.region->recorded_lanes) {
		const struct send *lane =
			step__send_from(poll->own.step, poll->place.owner, key__bank(poll->key));

		if (lane && key__bank(lane->key) == key__bank(poll->key))
			poll->own.send = lane;
	}
	return false;
}

/* An arrival at a barrier of another discipline is not the awaited signal gone astray. */
static bool is_other_barrier(const struct poll *poll, const struct send *send)
{
	const struct frame *frame = poll->own.step->frame;
	const struct place place =
		regions__decode(&poll->sender->history->regions, frame->records + send->cell,
				frame->call, frame->op);

	return send->kind == EPTRACE_BARRIER_ARRIVE && poll->key && send->key &&
	       discipline__of(&place) != discipline__of(&poll->place);
}

static const struct send *signal_to_receiver(const struct poll *poll)
{
	const uint32_t receiver = poll->receiver->history->rank;
	const struct send *send = step__send_from(poll->own.step, receiver, 0);

	while (send && is_other_barrier(poll, send))
		send = step__send_from(poll->own.step, receiver, (slot_key)send->key + 1);
	return send;
}

/* The sender is on record in this call, without the awaited signal. */
static struct fate fate_in_call(const struct poll *poll)
{
	const struct step *step = poll->own.step;
	const struct send *other = signal_to_receiver(poll);
	const struct discipline *discipline = discipline__of(&poll->place);

	if (!step->frame->whole || step->frame->sends != step->sends.count)
		return unknown;
	/* A sender that has not ended may have signalled other slots first. */
	if (!other || poll->ordinal || discipline == &sums ||
	    place__has_flag(&poll->place, EPTRACE_REGION_BARRIER) ||
	    (discipline == &counters && !step->frame->send_ended))
		return unsent;
	if (!poll->key || !other->key)
		return unknown;
	if (key__bank(other->key) == key__bank(poll->key) && !step->frame->send_ended)
		return unsent;
	return (struct fate){ ELSEWHERE, .proven = true,
			      .sent_event = history__cell_id(poll->sender->history, step->frame,
							     other->cell) };
}

/* The sender has no record of this call: it had not got there, or the record is gone. */
static struct fate fate_outside_call(const struct wait *wait)
{
	const struct poll *poll = &wait->poll;
	const struct history *sender = poll->sender->history;
	bool had_passed = sender->first->header.progress.last_call >= poll->call;
	bool passed_later = sender->last->header.progress.last_call >= poll->call;
	bool dumped_too_soon = poll__sender_first(poll, history__device_time(sender, sender->first),
						  wait->since_ns);

	if (had_passed || (passed_later && dumped_too_soon) ||
	    ((!sender->intact || !sender->expects_records) && sender->calls_made >= poll->call))
		return unknown;
	return (struct fate){ passed_later ? LATE : UNSENT, .proven = true };
}

/* With no signal to relate their clocks, all ranks still joined the group at about one time. */
static int64_t since_joining(const struct rank *rank, uint64_t device_ns)
{
	const struct history *history = rank->history;

	return elapsed(history->last->header.created_ns + history->device_minus_host_ns, device_ns);
}

/* A signal of the last moment may just have been on its way. */
static uint64_t in_time_by(const struct wait *wait)
{
	return wait->until_ns - elapsed(wait->since_ns, wait->until_ns) / 8;
}

/* A paused GPU, or a reset of its cycle counter, ends a wait long before its timeout. */
static bool was_cut_short(const struct wait *wait)
{
	const struct history *history = wait->poll.receiver->history;
	const struct frame *frame = history__frame(history, wait->poll.call);
	const struct span timeout_ms = dump__fact(history->last, "setting.timeout_ms");
	char text[32];

	snprintf(text, sizeof(text), "%.*s", SPAN(timeout_ms));
	return wait->poll.record->kind != EPTRACE_WAITING && frame && frame->recv_start &&
	       (double)elapsed(wait->since_ns, wait->until_ns) < strtod(text, NULL) * 1e6 / 2;
}

/*
 * Takes the supervisor's reading of the slot as a later look. Returns true if it found a word that
 * the waiter had not seen.
 */
static bool look_again(struct wait *wait)
{
	const struct poll *poll = &wait->poll;
	const struct word *word = signal_words__find(poll->receiver, poll->call, poll->key);
	const uint32_t seen = wait->word;

	if (!word || poll->place.owner != poll->receiver->history->rank ||
	    elapsed(poll->record->time_ns, word->read_ns) < 0)
		return false;
	wait->word = word->value;
	wait->looked_ns = word->read_ns;
	return word->value != seen;
}

/* Sent in good time, and never seen. */
static struct fate fate_of_unseen(struct wait *wait, bool proven)
{
	const struct poll *poll = &wait->poll;
	const bool cut_short = was_cut_short(wait);
	struct fate fate = { LOST, .proven = proven };

	if (!place__has_flag(&poll->place, EPTRACE_REGION_ACCUMULATES) &&
	    wait->word == poll->own.send->value)
		return (struct fate){ REJECTED, .proven = true };
	if (cut_short)
		wait->looked_ns = 0;

	bool changed = look_again(wait);

	if (discipline__of(&poll->place)->explain)
		discipline__of(&poll->place)->explain(wait, &fate);
	if ((changed && fate.kind != OVERWRITTEN) || (cut_short && !wait->looked_ns))
		return (struct fate){ UNREAD, .proven = changed };
	if (fate.kind != LOST)
		return fate;
	fate.proven &= wait->looked_ns && poll__sender_first(poll, poll->own.send->time_ns,
							     wait->looked_ns - LONGEST_FLIGHT_NS);
	fate.place = proxy__place_of_loss(poll, in_time_by(wait));
	return fate;
}

static struct fate fate_of_signal(struct wait *wait, bool exact)
{
	const struct poll *poll = &wait->poll;
	const uint64_t sent_ns = poll->own.send->time_ns, in_time_ns = in_time_by(wait);

	if (!wait->until_ns || !wait->stuck)
		return unknown;
	if (poll__sender_first(poll, sent_ns, in_time_ns))
		return fate_of_unseen(wait, exact);
	if (poll__receiver_first(poll, in_time_ns, sent_ns))
		return (struct fate){ LATE, .proven = true };
	if (since_joining(poll->sender, sent_ns) < since_joining(poll->receiver, in_time_ns))
		return fate_of_unseen(wait, false);
	return (struct fate){ .kind = LATE };
}

struct fate wait__fate(struct wait wait)
{
	const struct poll *poll = &wait.poll;
	const bool exact = poll->sender && find_own_signal(&wait);

	if (!poll->sender || (!poll->own.send && poll->sender->history->outdated))
		return unknown;
	if (!poll->own.send)
		return poll->own.step ? fate_in_call(poll) : fate_outside_call(&wait);

	struct fate fate = fate_of_signal(&wait, exact);

	fate.proven &= fate.kind != UNKNOWN;
	fate.sent_event = poll__signal_id(poll, poll->own);
	return fate;
}
