/* A poll that ended, as polls.c and reads.c see it. */
#ifndef ANALYZER_MATCH_POLL_H
#define ANALYZER_MATCH_POLL_H

#include "analyzer/match/matcher.h"

struct poll {
	uint32_t receiver;
	uint32_t sender; /* NO_RANK: not known, or it has no dump */
	struct step *step;
	const struct eptrace_record *record;
	uint32_t cell;
	struct place place;
	slot_key key;
};

/* Fills in `place`, `key` and `sender` from the record. */
static inline void poll__decode(const struct matcher *matcher, struct poll *poll)
{
	const struct frame *frame = poll->step->frame;

	poll->place = regions__decode(&matcher->windows[poll->receiver].history->regions,
				      poll->record, frame->call, frame->op);
	poll->key = place__key(&poll->place);
	poll->sender = matcher__index(matcher, poll->place.peer);
}

/* The event id of a cell in the poll's frame. */
int64_t poll__event_id(const struct matcher *matcher, const struct poll *poll, uint32_t cell);

/* Starts a row of anomalies, up to its slot. Returns false if there are enough of its kind. */
bool poll__begin_anomaly(struct matcher *matcher, const struct poll *poll, enum outcome outcome,
			 bool proven);

/* `readers` are the cells of the call's READ_BEGINs. Its polls have been matched. */
void reads__check(struct matcher *matcher, uint32_t receiver, struct step *step,
		  const uint32_t *readers, size_t count);

#endif
