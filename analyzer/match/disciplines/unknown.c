/* Nothing is known of how the slot is made ready, so no word in it is a fault. */
#include "analyzer/match/discipline.h"

static struct match match(struct poll *poll)
{
	if (poll->record->kind != EPTRACE_BARRIER_PASS &&
	    !signal__has_value(poll->own, poll->record->value))
		return (struct match){ .outcome = OUTCOME_UNMATCHED };
	return match__own(poll, false);
}

/* A rank that zeroes slots may have wiped this one. */
static void explain(const struct wait *wait, struct fate *fate)
{
	fate->proven = false;
	if (wait->poll.receiver->ever_cleans)
		fate->kind = UNKNOWN;
}

const struct discipline unknown_words = { ARRIVAL_UNTOLD, match, explain };

/* No probe records a balance, but its word tells who is due. */
const struct discipline balances = { ARRIVAL_NOT_POSITIVE, match, explain };
