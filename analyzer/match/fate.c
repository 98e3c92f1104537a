/* What became of the signal that a wait never got. */
#include "analyzer/match/matcher.h"

struct inquiry {
	const struct matcher *matcher;
	const struct wait *wait;
	uint32_t sender;
	const struct history *sender_history;
	const struct history *receiver_history;
	slot_key key;
	struct signal own;
	bool exact; /* `own` went to this very slot, not just to another lane of its bank */
};

static const struct fate unknown = { .name = "unknown" };

static bool has_flag(const struct inquiry *inquiry, uint32_t flag)
{
	return inquiry->wait->place.region && (inquiry->wait->place.region->flags & flag);
}

static bool sender_first(const struct inquiry *inquiry, uint64_t sender_ns, uint64_t receiver_ns)
{
	return clocks__prove_order(inquiry->matcher->clocks,
				   (struct moment){ inquiry->sender, sender_ns },
				   (struct moment){ inquiry->wait->receiver, receiver_ns });
}

static bool receiver_first(const struct inquiry *inquiry, uint64_t receiver_ns, uint64_t sender_ns)
{
	return clocks__prove_order(inquiry->matcher->clocks,
				   (struct moment){ inquiry->wait->receiver, receiver_ns },
				   (struct moment){ inquiry->sender, sender_ns });
}

static const struct send *any_send(const struct inquiry *inquiry, slot_key from)
{
	return step__send_from(inquiry->own.step, inquiry->receiver_history->rank, from,
			       inquiry->matcher->incident->rank_count);
}

static void find_own_signal(struct inquiry *inquiry)
{
	const struct eptrace_region *region = inquiry->wait->place.region;

	inquiry->own = matcher__signal(inquiry->matcher, inquiry->sender, inquiry->wait->call,
				       inquiry->wait->receiver, inquiry->key);
	inquiry->exact = inquiry->own.send && region;
	if (inquiry->own.send || !inquiry->own.step || !region || !region->recorded_lanes)
		return;

	const struct send *lane = any_send(inquiry, key__bank(inquiry->key));

	if (lane && key__bank(send__key(lane)) == key__bank(inquiry->key))
		inquiry->own.send = lane;
}

/* The sender is on record in this call, with no signal to the awaited slot. */
static struct fate fate_in_call(const struct inquiry *inquiry)
{
	const struct step *step = inquiry->own.step;
	const struct signal other = { step, any_send(inquiry, 0) };
	const struct fate unsent = { .name = "unsent", .proven = true };

	if (!step->frame->whole || step->frame->sends != step->sends.count)
		return unknown;
	if (!other.send || has_flag(inquiry, EPTRACE_REGION_BARRIER))
		return unsent;
	if (!inquiry->key || !send__key(other.send))
		return unknown;
	if (key__bank(send__key(other.send)) == key__bank(inquiry->key) && !step->frame->send_ended)
		return unsent;
	return (struct fate){ .name = "elsewhere",
			      .proven = true,
			      .sent_event = matcher__signal_id(inquiry->matcher, inquiry->sender,
							       other) };
}

/* The sender has no record of this call: it had not got there, or the record is gone. */
static struct fate fate_outside_call(const struct inquiry *inquiry)
{
	const struct history *sender = inquiry->sender_history;
	const struct wait *wait = inquiry->wait;
	bool had_passed = sender->first->header.progress.last_call >= wait->call;
	bool passed_later = sender->last->header.progress.last_call >= wait->call;
	bool dumped_too_soon =
		sender_first(inquiry, history__device_time(sender, sender->first), wait->since_ns);

	if (had_passed || (passed_later && dumped_too_soon) ||
	    (!sender->intact && sender->calls_made >= wait->call))
		return unknown;
	return (struct fate){ .name = passed_later ? "late" : "unsent", .proven = true };
}

/* With no signal to relate their clocks, both ranks still joined the group at about one time. */
static bool seems_sent_by(const struct inquiry *inquiry, uint64_t receiver_ns)
{
	const struct history *sender = inquiry->sender_history,
			     *receiver = inquiry->receiver_history;

	return clocks__elapsed(sender->last->header.created_ns + sender->device_minus_host_ns,
			       inquiry->own.send->time_ns) <
	       clocks__elapsed(receiver->last->header.created_ns + receiver->device_minus_host_ns,
			       receiver_ns);
}

/* A signal of the last moment may just have been on its way. */
static uint64_t in_time_by(const struct wait *wait)
{
	return wait->until_ns - clocks__elapsed(wait->since_ns, wait->until_ns) / 8;
}

static const char *place_of_loss(const struct inquiry *inquiry)
{
	const struct proxy *near = &inquiry->matcher->proxies[inquiry->sender];
	const struct proxy *far = &inquiry->matcher->proxies[inquiry->wait->receiver];
	const struct place *place = &inquiry->wait->place;
	const uint64_t call = inquiry->wait->call;
	const struct eptrace_host_event *delivered =
		proxy__step(far, EPTRACE_PROXY_DELIVERED, call, near->history->rank, place);

	if (delivered) {
		uint64_t device_ns =
			delivered->time_ns + (uint64_t)far->history->device_minus_host_ns;

		return clocks__elapsed(device_ns, in_time_by(inquiry->wait)) > 0 ? "after-proxy"
										 : "delayed";
	}
	if (!near->history->intact || !far->history->intact || !place->region)
		return NULL;
	if (proxy__step(near, EPTRACE_PROXY_SENT, call, far->history->rank, place))
		return "network";
	if (proxy__step(near, EPTRACE_PROXY_TAKEN, call, far->history->rank, place))
		return "in-proxy";

	bool traced = proxy__step(near, EPTRACE_PROXY_TAKEN, call, 0, NULL) ||
		      proxy__step(near, EPTRACE_PROXY_DELIVERED, call, 0, NULL);

	return traced && history__call(near->history, call) ? "before-proxy" : NULL;
}

/* The receiver's last clean of the slot before the wait ended. */
static const struct clean *last_clean(const struct inquiry *inquiry, const struct step **found_in)
{
	struct window *window = &inquiry->matcher->windows[inquiry->wait->receiver];
	const struct clean *last = NULL;

	for (int64_t away = -CALLS_BEHIND; away <= CALLS_AHEAD; away++) {
		const struct step *step = window__step(window, inquiry->wait->call + away);
		const struct clean *clean = step ? step__clean_of(step, inquiry->key) : NULL;

		if (clean && clean->time_ns <= inquiry->wait->until_ns &&
		    (!last || clean->time_ns > last->time_ns)) {
			last = clean;
			*found_in = step;
		}
	}
	return last;
}

/* A sender may signal again once it has the receiver's signal of the cleaning call, and no sooner.
 */
static bool clean_was_in_order(const struct inquiry *inquiry, const struct step *step,
			       const struct clean *clean)
{
	const struct matcher *matcher = inquiry->matcher;
	const struct send *release = step__send_from(step, inquiry->sender_history->rank, 0,
						     matcher->incident->rank_count);
	uint64_t troubled =
		matcher__pair(matcher, inquiry->sender, inquiry->wait->receiver)->troubled_call;

	return step->call < inquiry->wait->call && release &&
	       clocks__elapsed(release->time_ns, clean->time_ns) <= 0 && troubled < step->call;
}

static const struct step *call_before(const struct inquiry *inquiry)
{
	return window__step(&inquiry->matcher->windows[inquiry->wait->receiver],
			    inquiry->wait->call - 1);
}

/* A poll that compares tags turns down a later signal that has replaced its own. */
static bool find_overwrite(const struct inquiry *inquiry, struct fate *fate)
{
	const struct wait *wait = inquiry->wait;
	uint32_t tag_mask = wait->place.region ? wait->place.region->tag_mask : 0;
	struct signal later = matcher__nearest_signal(inquiry->matcher, inquiry->sender, wait->call,
						      1, wait->receiver, inquiry->key);

	if (!later.send || !((later.send->value ^ inquiry->own.send->value) & tag_mask))
		return false;
	fate->name = "overwritten";
	fate->proven &= wait->record->value == later.send->value;
	fate->other_call = later.step->call;
	fate->other_event = matcher__signal_id(inquiry->matcher, inquiry->sender, later);
	return true;
}

/* The call before polled the same slot, and may have zeroed it with this signal in it. */
static bool find_reset(const struct inquiry *inquiry, struct fate *fate)
{
	const struct step *before = call_before(inquiry);

	if (!has_flag(inquiry, EPTRACE_REGION_READER_RESETS) || !before ||
	    !key_range__holds(&before->polled, inquiry->key))
		return false;

	uint64_t reset_by_ns =
		before->frame->end ? before->frame->end->time_ns : inquiry->wait->since_ns;

	if (receiver_first(inquiry, reset_by_ns, inquiry->own.send->time_ns))
		return false;
	*fate = (struct fate){ .name = "wiped", .other_call = before->call };
	return true;
}

/* Where the clocks cannot put the clean before the signal, no fate is proven. */
static bool find_wipe(const struct inquiry *inquiry, struct fate *fate)
{
	const uint64_t sent_ns = inquiry->own.send->time_ns;
	const struct step *step = NULL;
	const struct clean *clean = last_clean(inquiry, &step);

	if (!clean || receiver_first(inquiry, clean->time_ns, sent_ns))
		return false;

	bool surely_after = sender_first(inquiry, sent_ns, clean->time_ns);

	fate->proven &= surely_after;
	if (!surely_after && clean_was_in_order(inquiry, step, clean))
		return false;
	fate->name = "wiped";
	fate->other_call = step->call;
	fate->other_event = history__cell_id(inquiry->receiver_history, step->frame, clean->cell);
	return true;
}

/* Sent in good time, and never seen. */
static struct fate fate_of_unseen(const struct inquiry *inquiry, bool proven)
{
	const struct step *before = call_before(inquiry);
	struct fate fate = { .name = "lost", .proven = proven };
	bool holds_a_word = inquiry->wait->record->value != 0;

	if ((holds_a_word && find_overwrite(inquiry, &fate)) || find_reset(inquiry, &fate) ||
	    find_wipe(inquiry, &fate) || find_overwrite(inquiry, &fate))
		return fate;
	if (!has_flag(inquiry, EPTRACE_REGION_BARRIER)) {
		if (inquiry->wait->call > 1 && (!before || !before->cleans_known))
			return unknown;
		if (inquiry->wait->record->value == inquiry->own.send->value)
			return (struct fate){ .name = "rejected", .proven = true };
	}
	fate.place = place_of_loss(inquiry);
	return fate;
}

static struct fate fate_of_signal(const struct inquiry *inquiry)
{
	const struct wait *wait = inquiry->wait;
	const uint64_t sent_ns = inquiry->own.send->time_ns;

	if (!wait->until_ns || !wait->stuck)
		return unknown;

	const uint64_t in_time_ns = in_time_by(wait);

	if (sender_first(inquiry, sent_ns, in_time_ns))
		return fate_of_unseen(inquiry, inquiry->exact);
	if (receiver_first(inquiry, in_time_ns, sent_ns))
		return (struct fate){ .name = "late", .proven = true };
	if (seems_sent_by(inquiry, in_time_ns))
		return fate_of_unseen(inquiry, false);
	return (struct fate){ .name = "late" };
}

struct fate fate__of(const struct matcher *matcher, const struct wait *wait)
{
	struct inquiry inquiry = {
		.matcher = matcher,
		.wait = wait,
		.sender = matcher__index(matcher, wait->place.peer),
		.receiver_history = matcher->windows[wait->receiver].history,
		.key = place__key(&wait->place),
	};

	if (inquiry.sender == NO_RANK)
		return unknown;
	inquiry.sender_history = matcher->windows[inquiry.sender].history;
	find_own_signal(&inquiry);
	if (!inquiry.own.send && inquiry.sender_history->outdated)
		return unknown;
	if (!inquiry.own.send)
		return inquiry.own.step ? fate_in_call(&inquiry) : fate_outside_call(&inquiry);

	struct fate fate = fate_of_signal(&inquiry);

	fate.sent_event = matcher__signal_id(matcher, inquiry.sender, inquiry.own);
	return fate;
}
