/* What the parts of matching share. It goes call by call over all ranks, given by their index. */
#ifndef ANALYZER_MATCH_MATCHER_H
#define ANALYZER_MATCH_MATCHER_H

#include "analyzer/match/clocks.h"
#include "analyzer/match/proxy.h"
#include "analyzer/match/window.h"
#include "analyzer/store/row.h"

/* A receiver's dealings with one sender. */
struct pair {
	uint64_t troubled_call; /* the last in which it did not simply get its own signal */
	uint64_t polled_call;
	uint64_t call_wait_ns; /* in that call */
	uint64_t total_wait_ns;
	uint64_t max_wait_ns;
	uint32_t calls;
	uint32_t times_last;
};

struct matcher {
	struct incident *incident;
	uint32_t count;		/* of ranks with a dump */
	uint32_t *index_of;	/* by rank; NO_RANK without a dump */
	struct window *windows; /* by index */
	struct proxy *proxies;
	struct pair *pairs;
	struct clocks *clocks;
	uint64_t newest_call;

	bool has_casualty; /* a rank died or had an error */
	/* The calls in which a wait timed out, or in which the job was seen to hang. */
	uint64_t first_stall;
	uint64_t last_stall;
	uint32_t anomalies_kept[OUTCOME_COUNT];
	struct row anomalies;
	struct row waits;
	struct row masks;
};

static inline struct pair *matcher__pair(const struct matcher *matcher, uint32_t receiver,
					 uint32_t sender)
{
	return &matcher->pairs[(size_t)receiver * matcher->count + sender];
}

static inline uint32_t matcher__index(const struct matcher *matcher, uint32_t rank)
{
	return rank < matcher->incident->rank_count ? matcher->index_of[rank] : NO_RANK;
}

/* A signal, and the call that sent it. */
struct signal {
	const struct step *step;
	const struct send *send; /* NULL: there is none */
};

/* The signal that `sender` sent in `call` to the slot `key` of `receiver`. */
struct signal matcher__signal(const struct matcher *matcher, uint32_t sender, uint64_t call,
			      uint32_t receiver, slot_key key);

/* The same for the nearest call before (`direction` -1) or after (1) that sent one. */
struct signal matcher__nearest_signal(const struct matcher *matcher, uint32_t sender, uint64_t call,
				      int direction, uint32_t receiver, slot_key key);

/* The event id of a signal, or 0. */
int64_t matcher__signal_id(const struct matcher *matcher, uint32_t sender, struct signal signal);

void anomalies__open(struct matcher *matcher, sqlite3 *db);
void polls__match(struct matcher *matcher, uint32_t receiver, struct step *step);

/* A wait that did not get its signal. */
struct wait {
	uint32_t receiver;
	uint64_t call;
	struct place place;
	const struct eptrace_record *record; /* NULL: the kernel has no probe there */
	int64_t event;
	const char *ending;
	uint64_t since_ns;
	uint64_t until_ns; /* 0: not known */
	bool stuck;
};

/* As in the table waits. */
struct fate {
	const char *name;
	bool proven;
	const char *place;
	uint64_t other_call;
	int64_t sent_event;
	int64_t other_event;
};

void waits__open(struct matcher *matcher, sqlite3 *db);
int waits__judge(struct matcher *matcher, uint32_t receiver, uint64_t call);
void waits__judge_unprobed(struct matcher *matcher, uint32_t receiver);
struct fate fate__of(const struct matcher *matcher, const struct wait *wait);

#endif
