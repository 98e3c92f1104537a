/* What the parts of matching share. It goes call by call over all ranks. */
#ifndef ANALYZER_MATCH_MATCHER_H
#define ANALYZER_MATCH_MATCHER_H

#include "analyzer/common/row.h"
#include "analyzer/read/dump/incident.h"

enum { CUDA_TRAP = 719 };

/* A slot at its owner: 8 bits each of buffer and bank, then the slot. 0: not known. */
typedef uint64_t slot_key;
#define SLOT_BITS 24
#define KEY_BITS 41

static inline slot_key place__key(const struct place *place)
{
	if (!place->region)
		return 0;

	uint8_t buffer =
		place->region->buffer * 2 + (place->region->flags & EPTRACE_REGION_NETWORK);

	return 1ULL << (KEY_BITS - 1) | ((uint64_t)buffer << 8 | place->bank) << SLOT_BITS |
	       place->slot;
}

/* The first slot of the key's bank. */
static inline slot_key key__bank(slot_key key)
{
	return key >> SLOT_BITS << SLOT_BITS;
}

static inline bool place__has_flag(const struct place *place, uint32_t flags)
{
	return place->region && (place->region->flags & flags);
}

struct send {
	uint64_t key : KEY_BITS;
	uint64_t owner : 64 - KEY_BITS;
	uint64_t time_ns;
	uint32_t value;
	unsigned cell : 24;
	unsigned kind : 8;
};

/* Slots that a call zeroed or polled, and the last record of that. */
struct slot_range {
	slot_key first;
	slot_key last;
	uint64_t time_ns;
	uint32_t cell;
};

typedef ARRAY_OF(struct slot_range) slot_ranges;

/* One call of one rank. */
struct step {
	uint64_t call;
	struct frame *frame;
	ARRAY_OF(struct send) sends; /* by owner, slot and time */
	bool one_each;	   /* it sent one signal to each rank, up to the last that got any */
	bool cleans_known; /* it made no clean but these */
	bool after_reset;  /* the host zeroed every bank before it */
	slot_ranges cleans;
	slot_ranges polled; /* one for each bank; known once the call has been matched */
	uint64_t first_send_ns;
	struct slot_range
		ready; /* the slots from its latest poll's on that are known to be clean */
};

/* One of the rank's own slots, as the supervisor read it at the fault. */
struct word {
	slot_key key;
	const struct eptrace_region *region;
	uint64_t read_ns; /* on the device's clock, and not after the read */
	uint32_t value;
};

/* A signal that was surely sent before it was read, each time on its rank's own clock. */
struct sample {
	uint64_t sent_ns;
	uint64_t got_ns;
};

/* A receiver's dealings with one sender. */
struct pair {
	struct sample quickest;
	struct sample recent[2];
	uint64_t troubled_call; /* the last in which it did not simply get its own signal */
	uint64_t polled_call;
	uint64_t call_wait_ns; /* in that call */
	uint64_t total_wait_ns;
	uint64_t max_wait_ns;
	uint32_t calls;
	uint32_t times_last;
};

struct rank {
	struct step *steps; /* its window: `reach` calls before the current one, one fewer after */
	uint32_t step_mask;
	uint32_t reach;
	uint32_t index; /* among the incident's ranks */
	bool ever_cleans;
	bool one_clock;	    /* for host and device */
	struct pair *pairs; /* by the sender's index */
	struct history *history;
	struct matcher *matcher;
	size_t next_frame;
	ARRAY_OF(const struct eptrace_host_event *) proxy_steps;
	ARRAY_OF(struct word) words;		  /* by key */
	uint64_t words_from;			  /* no call after this one had touched them */
	slot_key first_mask;			  /* of the words that are its mask, or 0 */
	const struct eptrace_long_waits *polling; /* NULL: it is not seen in a long wait */
	bool polls_nothing;			  /* it is seen to be in none */
};

/* A call may signal a slot several times, as one with two barriers does. */
struct signal {
	const struct step *step; /* NULL: its call is not on record */
	const struct send *send; /* NULL: there is none */
	uint32_t ordinal;	 /* its place, from 0, among the call's signals to the slot */
	uint32_t count;		 /* of those */
};

/* A poll that ended, or a wait. */
struct poll {
	struct rank *receiver;
	struct rank *sender; /* NULL: not known, or it has no dump */
	uint64_t call;
	const struct eptrace_record *record; /* NULL: the kernel has no probe there */
	struct place place;		     /* its owner is always known */
	slot_key key;
	uint32_t ordinal;  /* the call polled the slot this many times before */
	struct signal own; /* the signal that it is for */
};

/* A wait that did not get its signal. */
struct wait {
	struct poll poll;
	int64_t event;
	const char *ending;
	uint64_t since_ns;
	uint64_t until_ns;  /* 0: not known */
	uint64_t looked_ns; /* the last time at which the slot is shown without the signal, or 0 */
	uint32_t word;	    /* the last that the waiter saw */
	bool stuck;
};

/* As in the table waits. */
struct fate {
	enum { UNKNOWN, UNSENT, LATE, ELSEWHERE, WIPED, OVERWRITTEN, REJECTED, UNREAD, LOST } kind;
	bool proven;
	const char *place;
	uint64_t other_call;
	int64_t sent_event;
	int64_t other_event;
};

struct matcher {
	struct incident *incident;
	ARRAY_OF(struct rank) ranks;
	struct rank *by_number[EPTRACE_MAX_RANKS]; /* NULL without a dump */
	uint64_t newest_call;
	ARRAY_OF(struct poll) polls; /* of the step that is being matched, by slot and ordinal */
	ARRAY_OF(struct wait) open;  /* its waits */
	bool has_casualty;	     /* a rank died or had an error */
	/* The calls in which a wait timed out, or in which the job was seen to hang. */
	uint64_t first_stall;
	uint64_t last_stall;
	uint32_t anomalies_kept[OUTCOME_COUNT];
	struct row anomalies;
	struct row waits;
	struct row masks;
	struct row words;
};

static inline struct pair *poll__pair(const struct poll *poll)
{
	return &poll->receiver->pairs[poll->sender->index];
}

/* A sender that did not simply get the receiver's signals need not have waited for them. */
static inline bool poll__sender_may_be_ahead(const struct poll *poll, uint64_t since_call)
{
	return poll->sender->pairs[poll->receiver->index].troubled_call >= since_call;
}

static inline bool signal__has_value(struct signal signal, uint32_t value)
{
	return signal.send && signal.send->value == value;
}

/* ---- clocks.c ---- */

#define MAX_DRIFT 200e-6

/* The time between two stamps of one clock. */
static inline int64_t elapsed(uint64_t from_ns, uint64_t to_ns)
{
	return (int64_t)(to_ns - from_ns);
}

/* Only for a poll that cannot have read anything but this signal. */
void clocks__note_signal(struct pair *pair, uint64_t call, struct sample sample);

/* Whether the first time came before the second. False if that cannot be shown. */
bool clocks__before(const struct rank *first, uint64_t first_ns, const struct rank *second,
		    uint64_t second_ns);

/* Sets each history's best guess at its offset from the first probed rank, and its error. */
void clocks__estimate_offsets(struct rank *ranks, uint32_t count);

/* Whether the clocks prove that a time of the one came before a time of the other. */
static inline bool poll__sender_first(const struct poll *poll, uint64_t sent_ns, uint64_t own_ns)
{
	return clocks__before(poll->sender, sent_ns, poll->receiver, own_ns);
}

static inline bool poll__receiver_first(const struct poll *poll, uint64_t own_ns, uint64_t sent_ns)
{
	return clocks__before(poll->receiver, own_ns, poll->sender, sent_ns);
}

/* ---- window.c ---- */

/* Decodes the calls within reach of `call`, which only rises. */
void window__advance(struct rank *rank, uint64_t call);

/* Returns NULL if the call has no frame, or is outside the window. */
static inline struct step *window__step(const struct rank *rank, uint64_t call)
{
	struct step *step = &rank->steps[call & rank->step_mask];

	return call && step->call == call ? step : NULL;
}

/* The first send to `owner` whose slot is `key` or a later one, or NULL. */
const struct send *step__send_from(const struct step *step, uint32_t owner, slot_key key);

/* The latest range that has any slot from `first` to `last`, or NULL. */
const struct slot_range *slot_ranges__find(const slot_ranges *ranges, slot_key first,
					   slot_key last);

enum direction { EARLIER = -1, LATER = 1 };

/* The sender's signal of that ordinal to the poll's slot in `call`, or its last if it has fewer. */
struct signal poll__search(const struct poll *poll, uint64_t call, uint32_t ordinal);

/* The same, and in the usual case without the cache misses of a search. */
static inline struct signal poll__signal(const struct poll *poll, uint64_t call, uint32_t ordinal)
{
	const struct step *step = window__step(poll->sender, call);

	if (step && step->one_each && poll->place.owner < step->sends.count &&
	    step->sends.items[poll->place.owner].key == poll->key)
		return (struct signal){ step, &step->sends.items[poll->place.owner], 0, 1 };
	return poll__search(poll, call, ordinal);
}

/* Its signal before or after the poll's own, which need not have been sent. */
struct signal poll__next_signal(const struct poll *poll, enum direction direction);

/* The event id of one of these, or 0. */
int64_t poll__signal_id(const struct poll *poll, struct signal signal);

/* ---- polls.c ---- */

/* `record` is one of the receiver's. Leaves `ordinal` and `own` empty. */
void poll__decode(struct poll *poll, struct rank *receiver, uint64_t call,
		  const struct eptrace_record *record, enum eptrace_op op);

/* How many of the frame's polls of the slot of `record` have ended: the ordinal of a wait. */
uint32_t frame__polls_of(const struct frame *frame, const struct eptrace_record *record);

/* The event id of a record in the poll's frame. */
int64_t poll__event_id(const struct poll *poll, const struct eptrace_record *record);

/* Puts its verdict, rank, call and peer. */
void poll__begin_row(const struct poll *poll, struct row *row);

/* `step` may be NULL. */
void polls__match(struct rank *receiver, struct step *step);

/* ---- waits.c, fate.c and unprobed.c ---- */

/* Notes the rank's stalls and its death, before any wait is judged. */
void waits__survey(const struct rank *rank);
void waits__judge(struct rank *receiver, uint64_t call);
void waits__judge_unprobed(struct matcher *matcher);
void waits__store_host_masks(struct matcher *matcher);

/* The last time at which the rank is known to have been as its dump shows it, or 0. */
uint64_t waits__last_seen(const struct history *history);

/* Whether the wait is evidence. Sets `stuck` if the job's state shows that it is. */
bool wait__matters(struct wait *wait);
void wait__store(const struct wait *wait, struct fate fate);
struct fate wait__fate(struct wait wait);

/* ---- long_waits.c ---- */

void long_waits__load(struct rank *rank);

/*
 * Stores a wait for each peer that the rank was polling for. Returns true if one of those had not
 * begun the call, or if the rank is seen to be in no wait.
 */
bool long_waits__judge(struct wait wait);

/* ---- signal_words.c and proxy.c ---- */

/* Also fills the table signal_words. */
void signal_words__load(struct rank *rank);

/* Whether the words show that the rank has masked the peer. */
bool signal_words__mask(const struct rank *rank, uint32_t peer);

/* The slot as it stood while `call` had not ended, or NULL. */
const struct word *signal_words__find(const struct rank *rank, uint64_t call, slot_key key);

void proxy__load(struct rank *rank);

/* Whether the proxy surely delivered the signal that `poll` is for only after `poll` had ended. */
bool proxy__delivered_after(const struct poll *poll);

/* As waits.place, for a signal that the receiver had not seen by `awaited_ns`; or NULL. */
const char *proxy__place_of_loss(const struct poll *poll, uint64_t awaited_ns);

#endif
