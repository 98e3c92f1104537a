/*
 * Several ranks add to one word, and a poll awaits their total. The word does not say whose part
 * it lacks, so only the senders' records can, and no add is ever proven lost.
 */
#include "analyzer/match/discipline.h"

/* The first rank to get past a barrier of all ranks has had an add from each. */
static struct match match(struct poll *poll)
{
	const struct matcher *matcher = poll->receiver->matcher;
	struct poll part = *poll;
	uint32_t senders = 0;

	poll->own.send = NULL;
	ARRAY_FOR_EACH (rank, matcher->ranks) {
		part.sender = rank;
		senders += !!poll__signal(&part, poll->call, 0).send;
	}
	for (uint32_t i = 0; senders == matcher->incident->rank_count && i < senders; i++) {
		const uint64_t sent_ns =
			window__step(&matcher->ranks.items[i], poll->call)->first_send_ns;

		clocks__note_signal(&poll->receiver->pairs[i], poll->call,
				    (struct sample){ sent_ns, poll->record->time_ns });
	}
	return (struct match){ .outcome = senders ? OUTCOME_OK : OUTCOME_UNMATCHED };
}

void sum__judge(const struct wait *wait)
{
	const struct matcher *matcher = wait->poll.receiver->matcher;
	bool named = false, all_sent = matcher->ranks.count == matcher->incident->rank_count;
	const struct frame *frame = history__frame(wait->poll.receiver->history, wait->poll.call);
	struct wait part = *wait;

	ARRAY_FOR_EACH (rank, matcher->ranks) {
		part.poll.sender = rank;
		part.poll.place.peer = rank->history->rank;

		const struct signal own = poll__signal(&part.poll, part.poll.call, 0);

		/* What a rank added in another op is no part of this sum. */
		all_sent &= !own.step || !frame || own.step->frame->op == frame->op;
		/* A rank takes part if it has added to the slot in this call or one of the last. */
		if (!own.send && !poll__next_signal(&part.poll, EARLIER).send) {
			all_sent &= own.step && own.step->frame->send_ended;
			continue;
		}

		struct fate fate = wait__fate(part);

		all_sent &= fate.kind == LOST;
		if (fate.kind == UNSENT || (fate.kind == LATE && fate.proven)) {
			wait__store(&part, fate);
			named = true;
		}
	}
	if (!named)
		wait__store(wait, (struct fate){ .kind = all_sent ? LOST : UNKNOWN });
}

const struct discipline sums = { ARRIVAL_UNTOLD, .match = match };
