#include "analyzer/match/poll.h"

#include <sys/param.h>

/* Of a kind; as many again in the last calls. */
enum { ANOMALIES_KEPT = 2000 };

void anomalies__open(struct matcher *matcher, sqlite3 *db)
{
	row__open(
		&matcher->anomalies, db, "anomalies",
		"verdict, rank, call, kind, proven, peer, bank, slot, event, other_event, own_sent, "
		"signal, sent_call, gap_ns");
}

bool poll__begin_anomaly(struct matcher *matcher, const struct poll *poll, enum outcome outcome,
			 bool proven)
{
	const struct history *history = matcher->windows[poll->receiver].history;
	bool recent = poll->step->call + WINDOW_CALLS > matcher->newest_call;
	struct row *row = &matcher->anomalies;

	if (poll->step->call < history->judged_from ||
	    matcher->anomalies_kept[outcome] >=
		    (recent ? 2 : 1) * MAX(ANOMALIES_KEPT, 4 * matcher->count))
		return false;
	matcher->anomalies_kept[outcome]++;
	row__int(row, matcher->incident->verdict);
	row__int(row, history->rank);
	row__int(row, poll->step->call);
	row__word(row, outcome__name(outcome));
	row__int(row, proven);
	row__int_if(row, poll->place.peer != NO_RANK, poll->place.peer);
	row__int_if(row, poll->key, poll->place.bank);
	row__int_if(row, poll->key, poll->place.slot);
	return true;
}

int64_t poll__event_id(const struct matcher *matcher, const struct poll *poll, uint32_t cell)
{
	return history__cell_id(matcher->windows[poll->receiver].history, poll->step->frame, cell);
}
