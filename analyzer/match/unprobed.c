/*
 * Where no poll is recorded, a launch that does not end is all there is to see of a wait. The
 * rank's signal words, if they were read, tell whom it is for.
 */
#include "analyzer/match/discipline.h"

enum {
	SHORTEST_TIMEOUT_NS = 50 * 1000 * 1000,
	SETTLED_NS = 1000 * 1000 * 1000,
	MAX_GRAPH_CALLS = 16
};

/* What a bank shows of one sender. A sender with several slots counts by the worst. */
enum sight { UNSEEN, ARRIVED, MISSING };

/* The bank of a call, which has the same key on every rank. */
struct view {
	uint64_t open_call; /* the first that had not ended */
	uint64_t call;
	slot_key bank;
	enum eptrace_op op;
	bool is_mixed; /* some sender has signalled only a part of its slots */
	const struct eptrace_region *region;
	uint8_t sights[EPTRACE_MAX_RANKS];
};

static bool has_come(enum arrival arrival, const struct word *word, const struct word *lowest)
{
	if (arrival == ARRIVAL_RISES)
		return counter__is_behind(word->region, lowest->value, word->value);
	return arrival == ARRIVAL_NOT_POSITIVE ? (int32_t)word->value <= 0 : word->value != 0;
}

/* Fills the sights. Returns true if some signals have come and others have not. */
static bool view_bank(const struct rank *rank, struct view *view)
{
	const struct word *first = signal_words__find(rank, view->open_call, view->bank);
	const struct word *end = first, *lowest = NULL;
	uint32_t found = 0;

	memset(view->sights, UNSEEN, rank->matcher->incident->rank_count);
	view->is_mixed = false;
	if (!first)
		return false;

	const struct eptrace_region *region = view->region = first->region;
	const struct eptrace_slot_map source = region->source[view->op];
	const enum arrival arrival = discipline__of(&(struct place){ .region = region })->arrival;
	/* A word that is still 0 after the first calls has no sender. */
	const bool skip_zero = arrival == ARRIVAL_RISES && view->call > 2 * region->bank_count;

	if (arrival == ARRIVAL_UNTOLD || !source.divisor || !source.modulus)
		return false;
	for (; end < rank->words.items + rank->words.count && key__bank(end->key) == view->bank;
	     end++) {
		if ((end->value || !skip_zero) &&
		    (!lowest || counter__is_behind(region, end->value, lowest->value)))
			lowest = end;
	}
	for (const struct word *word = first; word < end; word++) {
		uint32_t sender = (word->key - view->bank) / source.divisor % source.modulus;

		if (sender >= rank->matcher->incident->rank_count || (skip_zero && !word->value))
			continue;

		const enum sight sight = has_come(arrival, word, lowest) ? ARRIVED : MISSING;

		view->is_mixed |= view->sights[sender] && view->sights[sender] != sight;
		view->sights[sender] = MAX(view->sights[sender], sight);
		found |= sight;
	}
	return found == (ARRIVED | MISSING);
}

/*
 * A replay stands at any of its calls, so there the bank is the one that is partly filled. Where
 * all of its slots are signalled, the op is the one by which whole senders are missing.
 */
static bool find_bank(const struct rank *rank, struct view *view)
{
	for (; view->call < view->open_call + MAX_GRAPH_CALLS; view->call++) {
		const struct host_call *call = history__call(rank->history, view->call);

		if (!call || !rank->words.count || call->made->body.call.op >= EPTRACE_OP_COUNT)
			return false;

		struct eptrace_record first = { .address = call->launch ? call->launch->signal_bank
									: 0 };
		struct place place = regions__decode(&rank->history->regions, &first, view->call,
						     EPTRACE_OP_COUNT);

		/* A device that chooses correctly takes the newest buffer's banks in turn. */
		if (!first.address) {
			place.region = rank->words.items[rank->words.count - 1].region;
			place.bank = (view->call - 1) % place.region->bank_count;
		}
		view->bank = key__bank(place__key(&place));
		view->op = call->made->body.call.op;

		const bool is_partly_filled = view_bank(rank, view);

		if (!(call->made->flags & EPTRACE_REPLAYED))
			return is_partly_filled;
		/* A replay repeats the numbers that the host chose, so the words do not rise. */
		if (call->launch && call->launch->generation && place.region &&
		    discipline__of(&place)->arrival == ARRIVAL_RISES)
			return false;
		if (is_partly_filled &&
		    !(view->is_mixed && (view->region->flags & EPTRACE_REGION_ALL_SIGNALLED)))
			return true;
	}
	return false;
}

/* What the words of all ranks that stand in the call show: whose signal has come anywhere. */
static void view_group(const struct matcher *matcher, struct view view, struct view *group)
{
	*group = (struct view){ view.open_call, view.call, view.bank, .op = view.op };
	ARRAY_FOR_EACH (rank, matcher->ranks) {
		if (rank->words_from != view.open_call || !view_bank(rank, &view))
			continue;
		for (uint32_t i = 0; i < matcher->incident->rank_count; i++) {
			/* Some libraries send nothing to the rank itself. */
			if (view.sights[i] == ARRIVED ||
			    (!group->sights[i] && i != rank->history->rank))
				group->sights[i] = view.sights[i];
		}
	}
}

/* Whether the rank is known to have ended the launch that sends in the call. */
static bool has_sent(const struct history *history, uint64_t call)
{
	return history->last->header.progress.last_call >= call;
}

/*
 * A sender that has been through the same call must have signalled a slot that each call signals.
 * One that made the call only lately may have done so after the slot was read.
 */
static bool owed_signal(const struct poll *poll, const struct view *view)
{
	const struct word *read = signal_words__find(poll->receiver, view->open_call, view->bank);
	const struct history *sender = poll->sender->history;
	const struct host_call *call = history__call(sender, view->call);

	return (view->region->flags & EPTRACE_REGION_ALL_SIGNALLED) &&
	       view->call == view->open_call && call && call->made->body.call.op == view->op &&
	       sender->first->header.progress.last_call >= view->call &&
	       elapsed(call->made->time_ns, read->read_ns) > SETTLED_NS;
}

/*
 * Returns false if the words show neither a rank that has sent nothing, nor a signal that is owed.
 * Any other slot that is empty here alone may be one that its sender has no cause to signal.
 * `group` is kept from rank to rank.
 */
static bool judge_by_words(struct wait wait, struct view *group)
{
	struct poll *poll = &wait.poll;
	const struct matcher *matcher = poll->receiver->matcher;
	const struct history *own = poll->receiver->history;
	struct view view = { .open_call = poll->call, .call = poll->call };
	bool named = false;

	if (!find_bank(poll->receiver, &view))
		return false;
	if (group->open_call != view.open_call || group->call != view.call ||
	    group->bank != view.bank)
		view_group(matcher, view, group);
	/* A kernel that has signalled nobody has not begun to wait. */
	if (group->sights[own->rank] == MISSING && !has_sent(own, view.call))
		return true;
	for (uint32_t peer = 0; peer < matcher->incident->rank_count; peer++) {
		poll->place.peer = peer;
		poll->sender = matcher->by_number[peer];

		const struct history *sender = poll->sender ? poll->sender->history : NULL;
		const bool was_sent = sender && has_sent(sender, view.call);

		if (view.sights[peer] != MISSING || signal_words__mask(poll->receiver, peer) ||
		    (sender && sender->outdated) ||
		    (was_sent ? !owed_signal(poll, &view) : group->sights[peer] != MISSING))
			continue;
		wait__store(&wait, was_sent ? (struct fate){ .kind = LOST }
					    : (struct fate){ sender ? UNSENT : UNKNOWN,
							     .proven = sender });
		named = true;
	}
	return named;
}

/* The rank's own count of the barriers that it has entered, as it stood in the call; or NULL. */
static const struct word *barriers_entered(const struct rank *rank, uint64_t call)
{
	ARRAY_FOR_EACH (word, rank->words) {
		if (word->region->discipline == EPTRACE_SLOTS_ENTERED && !rank->history->outdated)
			return signal_words__find(rank, call, word->key);
	}
	return NULL;
}

/* Returns false if no rank is seen to be in another barrier. One that is behind is not in a wait.
 */
static bool judge_by_barriers(struct wait wait)
{
	const struct word *own = barriers_entered(wait.poll.receiver, wait.poll.call);
	bool differs = false;

	if (!own)
		return false;
	ARRAY_FOR_EACH (peer, wait.poll.receiver->matcher->ranks) {
		const struct word *theirs = barriers_entered(peer, wait.poll.call);

		wait.poll.sender = peer;
		wait.poll.place.peer = peer->history->rank;
		if (theirs && (int32_t)(own->value - theirs->value) > 0)
			wait__store(&wait, (struct fate){ UNSENT, .proven = true });
		differs |= theirs && theirs->value != own->value;
	}
	return differs;
}

/*
 * A kernel that has begun and recorded nothing more may be in a wait that has no probe. Where other
 * waits have one, it is taken to be only if a peer has not made the call, and none waits for it.
 */
static bool may_wait_unseen(const struct rank *rank, const struct frame *frame)
{
	bool peer_is_behind = false;

	if (!frame || !frame->start || frame->sends || frame->poll)
		return false;
	if (rank->polling)
		return true;
	ARRAY_FOR_EACH (peer, rank->matcher->ranks) {
		if (peer->pairs[rank->index].troubled_call >= frame->call)
			return false;
		peer_is_behind |= peer->history->first->header.progress.calls_made < frame->call;
	}
	return peer_is_behind || frame->start_only || !rank->history->regions.spans.count;
}

/* A process may exit, and with no error, before the end of its last launch has been noticed. */
static bool left_after(const struct rank *rank, uint64_t call)
{
	const struct eptrace_snapshot *last = &rank->history->last->header.snapshot;
	bool peer_has_ended_it = false;

	ARRAY_FOR_EACH (peer, rank->matcher->ranks)
		peer_has_ended_it |=
			peer->history->calls_made > call && has_sent(peer->history, call);
	return peer_has_ended_it && last->process_state == EPTRACE_PROCESS_EXITED &&
	       !last->exit_code;
}

/* A barrier may be a kernel of its own, behind the one with which its call counts as ended. */
static uint64_t waiting_call(const struct rank *rank)
{
	const bool hangs = rank->polling && rank->matcher->first_stall;

	return history__open_call(rank->history) ?: hangs ? rank->history->calls_made : 0;
}

static void judge_rank(struct rank *rank, struct view *group)
{
	const struct history *history = rank->history;
	const struct eptrace_header *header = &history->last->header;
	const uint64_t call = waiting_call(rank);
	const struct frame *frame = history__frame(history, call);
	const struct host_call *made = history__call(history, call);
	const int error = header->first_error.error.code;
	struct wait wait = { { rank, NULL, call, .place.peer = NO_RANK },
			     .ending = error ? "error" : "open",
			     .until_ns = waits__last_seen(history) };

	if (!call || (error && error != CUDA_TRAP) || (header->flags & EPTRACE_CLOSED) ||
	    ARRAY_FIRST_FROM(history->kept, call) < history->kept.count)
		return;
	if (may_wait_unseen(rank, frame)) {
		wait.since_ns = frame->start->time_ns;
		wait.event = poll__event_id(&wait.poll, frame->start);
	} else if (!history->expects_records && made && !left_after(rank, history->calls_made)) {
		wait.since_ns =
			history->host.items[made->event]->time_ns + history->device_minus_host_ns;
		wait.event = history->first_id + (int64_t)made->event;
	} else {
		return;
	}
	if ((!error || elapsed(wait.since_ns, wait.until_ns) >= SHORTEST_TIMEOUT_NS) &&
	    wait__matters(&wait) && !judge_by_barriers(wait) && !judge_by_words(wait, group) &&
	    !long_waits__judge(wait))
		wait__store(&wait, (struct fate){ .kind = UNKNOWN });
}

void waits__judge_unprobed(struct matcher *matcher)
{
	struct view group = { 0 };

	ARRAY_FOR_EACH (rank, matcher->ranks)
		judge_rank(rank, &group);
}
