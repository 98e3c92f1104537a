/* Finds blocks that read payload before a poll that they rely on had ended. */
#include "analyzer/match/poll.h"

enum {
	MIN_EARLY_NS = 100,
	SURELY_EARLY_NS = 2048, /* two ticks of the coarsest GPU timer */
};

/* `last` is the latest poll that the reader relies on. */
static void check_read(struct matcher *matcher, struct poll *last, uint32_t reader_cell)
{
	const struct eptrace_record *read = last->step->frame->records + reader_cell;
	int64_t gap = last->record ? clocks__elapsed(read->time_ns, last->record->time_ns) : 0;
	struct row *row = &matcher->anomalies;
	bool unsent = false;

	if (gap < MIN_EARLY_NS)
		return;
	poll__decode(matcher, last);
	if (last->sender != NO_RANK) {
		struct signal own = matcher__signal(matcher, last->sender, last->step->call,
						    last->receiver, last->key);

		unsent = last->record->kind == EPTRACE_WAITING ||
			 (own.send &&
			  clocks__prove_order(matcher->clocks,
					      (struct moment){ last->receiver, read->time_ns },
					      (struct moment){ last->sender, own.send->time_ns }));
	}
	if (!poll__begin_anomaly(matcher, last, OUTCOME_EARLY_READ, gap >= SURELY_EARLY_NS))
		return;
	row__int(row, poll__event_id(matcher, last, reader_cell));
	row__int(row, poll__event_id(matcher, last, last->cell));
	row__int(row, !unsent);
	row__word(row, last->step->frame->op == EPTRACE_DISPATCH ? "count" : "flag");
	row__int(row, last->step->call);
	row__int(row, gap);
	row__insert(row);
}

/* Barriers do not count: a call may pass one after its reads, to release the payload. */
static struct poll last_poll_of(const struct matcher *matcher, uint32_t receiver, struct step *step,
				uint64_t address)
{
	const struct history *history = matcher->windows[receiver].history;
	struct poll last = { .receiver = receiver, .step = step };

	for (uint32_t cell = 0; cell < history->frame_records; cell++) {
		const struct eptrace_record *record = history__record_if(
			step->frame, cell, KIND(CNT_GOT) | KIND(FLAG_GOT) | KIND(WAITING));

		if (!record || (address && record->address != address) ||
		    (last.record && record->time_ns <= last.record->time_ns))
			continue;

		struct place place =
			regions__decode(&history->regions, record, step->call, step->frame->op);

		if (!place.region || !(place.region->flags & EPTRACE_REGION_BARRIER)) {
			last.record = record;
			last.cell = cell;
		}
	}
	return last;
}

void reads__check(struct matcher *matcher, uint32_t receiver, struct step *step,
		  const uint32_t *readers, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const struct eptrace_record *read = step->frame->records + readers[i];

		if (step->frame->end && read->time_ns >= step->last_poll_ns)
			continue;

		struct poll last = last_poll_of(matcher, receiver, step, read->address);

		check_read(matcher, &last, readers[i]);
	}
}
