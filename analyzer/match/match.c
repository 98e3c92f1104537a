#include "analyzer/match/match.h"

#include "analyzer/match/matcher.h"
#include "base/progress.h"

static void open_rank(struct matcher *matcher, struct history *history, uint32_t reach)
{
	const uint32_t steps = 2U << (32 - __builtin_clz(reach - 1));
	struct rank *rank = matcher->by_number[history->rank] =
		&matcher->ranks.items[matcher->ranks.count];

	*rank = (struct rank){
		.steps = memory__zeroed(steps, sizeof(*rank->steps)),
		.step_mask = steps - 1,
		.reach = reach,
		.index = matcher->ranks.count++,
		.pairs = memory__zeroed(matcher->incident->ranks.count, sizeof(*rank->pairs)),
		.history = history,
		.matcher = matcher,
	};
	if (history->frames.count)
		matcher->newest_call = MAX(matcher->newest_call,
					   history->frames.items[history->frames.count - 1].call);
	waits__survey(rank);
	proxy__load(rank);
	signal_words__load(rank);
	long_waits__load(rank);
}

static void release_rank(struct rank *rank)
{
	for (size_t i = 0; i <= rank->step_mask; i++) {
		free(rank->steps[i].sends.items);
		free(rank->steps[i].cleans.items);
		free(rank->steps[i].polled.items);
	}
	free(rank->steps);
	free(rank->pairs);
	free(rank->proxy_steps.items);
	free(rank->words.items);
}

/* The first call after `done` that any rank has a record of, or 0. */
static uint64_t next_call(const struct matcher *matcher, uint64_t done)
{
	uint64_t next = UINT64_MAX;

	ARRAY_FOR_EACH (history, matcher->incident->ranks) {
		size_t frame = ARRAY_FIRST_FROM(history->frames, done + 1);
		size_t kept = ARRAY_FIRST_FROM(history->kept, done + 1);

		if (frame < history->frames.count)
			next = MIN(next, history->frames.items[frame].call);
		if (kept < history->kept.count)
			next = MIN(next, history->kept.items[kept].call);
	}
	return next == UINT64_MAX ? 0 : next;
}

static int store_wait_times(const struct matcher *matcher, sqlite3 *db)
{
	struct row row;

	row__open_bulk(&row, db, "wait_times",
		       "verdict, rank, peer, calls, total_ns, max_ns, times_last", 16);
	ARRAY_FOR_EACH (rank, matcher->ranks) {
		for (uint32_t sender = 0; sender < matcher->ranks.count; sender++) {
			const struct pair *pair = &rank->pairs[sender];

			if (!pair->calls)
				continue;
			ROW_PUT(&row, matcher->incident->verdict, rank->history->rank,
				matcher->ranks.items[sender].history->rank, pair->calls,
				pair->total_wait_ns, pair->max_wait_ns, pair->times_last);
			row__insert(&row);
		}
	}
	return row__close(&row);
}

/* A slot's last use is as many calls back as it has banks, or twice that if each op has its own. */
static void open_ranks(struct matcher *matcher)
{
	uint32_t banks = 2, cells = 1;

	ARRAY_FOR_EACH (history, matcher->incident->ranks) {
		banks = MAX(banks, history->regions.most_banks);
		cells = MAX(cells, history->frames.count ? history->frame_records : 0);
	}
	matcher->ranks.items = memory__zeroed(matcher->incident->ranks.count, sizeof(struct rank));
	matcher->polls.items = memory__zeroed(cells, sizeof(struct poll));
	ARRAY_FOR_EACH (history, matcher->incident->ranks)
		open_rank(matcher, history, MIN(2 * banks, LINK_MAX_CALLS));
}

/* Waits come last, since the polls of their call may be all that relates the ranks' clocks. */
static void match_all(struct matcher *matcher)
{
	for (uint64_t first = next_call(matcher, 0), call = first; call;
	     call = next_call(matcher, call)) {
		progress__show("Matching signals", call - first,
			       MAX(matcher->newest_call, call) - first + 1);
		ARRAY_FOR_EACH (rank, matcher->ranks)
			window__advance(rank, call);
		ARRAY_FOR_EACH (rank, matcher->ranks)
			polls__match(rank, window__step(rank, call));
		ARRAY_FOR_EACH (rank, matcher->ranks)
			waits__judge(rank, call);
	}
	waits__judge_unprobed(matcher);
	waits__store_host_masks(matcher);
	clocks__estimate_offsets(matcher->ranks.items, matcher->ranks.count);
}

int match__incident(struct incident *incident, sqlite3 *db)
{
	struct matcher matcher = { .incident = incident };

	row__open(&matcher.anomalies, db, "anomalies",
		  "verdict, rank, call, peer, bank, slot, proven, kind, signal, event, "
		  "other_event, own_sent, sent_call, gap_ns");
	row__open(&matcher.waits, db, "waits",
		  "verdict, rank, call, peer, bank, slot, value, until_ns, waited_ns, stuck, "
		  "proven, other_call, event, sent_event, other_event, added, ending, fate, place");
	row__open(&matcher.masks, db, "masks", "verdict, rank, call, peer, masked, event");
	row__open(&matcher.words, db, "signal_words",
		  "verdict, rank, buffer, bank, slot, value, time_ns");
	open_ranks(&matcher);
	match_all(&matcher);

	int error = store_wait_times(&matcher, db) | row__close(&matcher.anomalies) |
		    row__close(&matcher.waits) | row__close(&matcher.masks) |
		    row__close(&matcher.words);

	ARRAY_FOR_EACH (rank, matcher.ranks)
		release_rank(rank);
	free(matcher.ranks.items);
	free(matcher.polls.items);
	free(matcher.open.items);
	return error;
}
