/* What one rank did: its ring's snapshots, merged, with host calls and device frames paired. */
#ifndef ANALYZER_READ_DUMP_HISTORY_H
#define ANALYZER_READ_DUMP_HISTORY_H

#include "analyzer/read/dump/dump.h"

/* ---- regions.c turns the addresses in records into owners, banks and slots ---- */

struct region_span {
	uint64_t base, end;
	const struct eptrace_region *region;
	uint64_t reach; /* the highest end among this span and those that start before it */
	bool alone;	/* no other span meets it */
};

struct regions {
	ARRAY_OF(struct region_span) spans; /* by base */
	uint32_t *of_owner;		    /* for each rank, the span that last held its slots */
	uint32_t rank_count;
	uint32_t own_rank;
	uint32_t most_banks;
};

struct place {
	const struct eptrace_region *region; /* NULL: only `peer` may be known */
	uint32_t peer;			     /* the other rank of a signal, or NO_RANK */
	uint32_t bank;
	uint32_t slot;
	uint32_t owner;
};

/* Returns false if the section is damaged, which leaves no regions. */
bool regions__load(struct regions *regions, const struct dump *dump);

/* `op` is that of the record's call. */
struct place regions__decode(const struct regions *regions, const struct eptrace_record *record,
			     uint64_t call, enum eptrace_op op);

/* Never BY_FLAGS, and OTHER without a region. */
static inline enum eptrace_discipline place__discipline(const struct place *place)
{
	const struct eptrace_region *region = place->region;

	if (!region || region->discipline >= EPTRACE_SLOTS_END)
		return EPTRACE_SLOTS_OTHER;
	if (region->discipline && region->discipline != EPTRACE_SLOTS_TAGGED)
		return region->discipline;
	if (region->flags & EPTRACE_REGION_BARRIER)
		return place->peer == NO_RANK && (region->flags & EPTRACE_REGION_ACCUMULATES)
			       ? EPTRACE_SLOTS_SUM
			       : EPTRACE_SLOTS_COUNTER;
	if (!region->discipline && (region->flags & EPTRACE_REGION_READER_RESETS))
		return EPTRACE_SLOTS_READER_RESET;
	/* A tag that may be passed, or is all that the word holds, is a counter. */
	if ((region->flags & EPTRACE_REGION_AT_LEAST) || region->tag_mask == UINT32_MAX)
		return EPTRACE_SLOTS_COUNTER;
	return region->tag_mask ? EPTRACE_SLOTS_TAGGED : EPTRACE_SLOTS_CLEANED;
}

/* ---- The history ---- */

/* What matching made of a poll. The view `matches` in schema.sql explains these. */
enum outcome {
	OUTCOME_NONE,
	OUTCOME_OK,
	OUTCOME_UNMATCHED,
	OUTCOME_STALE,
	OUTCOME_FUTURE,
	OUTCOME_CROSSED,
	OUTCOME_UNCLEANED,
	OUTCOME_EARLY_READ,
	OUTCOME_COUNT,
};

enum { LINK_MAX_CALLS = 255, LINK_NO_SIGNAL = -LINK_MAX_CALLS - 1 };

/* The signal that a poll read is in `cell` of the peer's frame, `calls_later` than the poll's. */
struct link {
	unsigned outcome : 3;
	signed calls_later : 9;
	unsigned cell : 20;
};

/* The records of one call, from the newest snapshot that has them. */
struct frame {
	uint64_t call;
	const struct dump *dump;
	const struct eptrace_record *records; /* may be damaged: use history__record_if() */
	const struct eptrace_record *start;
	const struct eptrace_record *recv_start; /* of the launch that polls; may be `start` */
	const struct eptrace_record *end;	 /* of that launch */
	const struct eptrace_record *poll;	 /* any one */
	bool send_ended;
	bool passed_barrier;
	bool start_only; /* its kernel has no other probe */
	bool damaged;
	bool whole; /* a record that is not here was not written */
	uint8_t op; /* EPTRACE_OP_COUNT: not known */
	uint32_t record_count;
	uint32_t sends;
	int64_t recv_tokens; /* filled in by matching; -1: not known */
};

struct kept_record {
	uint64_t call;
	const struct eptrace_record *record;
};

enum pause { PAUSE_NONE, PAUSE_BARRIER, PAUSE_RESET, PAUSE_OVERWRITE };

/* A call as the host made it. */
struct host_call {
	uint64_t call; /* as the device counts */
	const struct eptrace_host_event *made;
	const struct eptrace_host_event *completion; /* the CALL of its receiving launch, or NULL */
	const struct eptrace_launch *launch;
	size_t event;	       /* the index of its LAUNCH, or else of `made` */
	int64_t wrong;	       /* output elements; -1: not checked */
	uint32_t replay_calls; /* if it is the first of a replay, how many that has */
	uint8_t preceded_by;
	bool while_pending; /* the call before had been sent, and not yet completed */
	bool inferred;
	bool unprobed;	/* one of its kernels has no probes, though others of the group may */
	bool completed; /* its receiving launch was enqueued */
	bool pending;	/* one of its launches was enqueued and is not known to have ended */
};

/* What the launch that sends does not tell of a call's shape, the one that receives may. */
#define HOST_CALL__KNOWN(host, member) \
	((host)->made->body.member ?: (host)->completion ? (host)->completion->body.member : 0)

struct history {
	uint32_t rank;
	ARRAY_OF(const struct dump *) dumps; /* oldest first */
	const struct dump *first;	     /* of the incident */
	const struct dump *last;
	const struct dump *earlier; /* the last snapshot of the incident before, or NULL */
	bool outdated;		    /* no snapshot shows what it did during the incident */

	struct regions regions;
	ARRAY_OF(const struct eptrace_host_event *) host; /* by serial */
	ARRAY_OF(struct kept_record) kept;		  /* by call */
	ARRAY_OF(struct frame) frames;			  /* by call */
	ARRAY_OF(struct host_call) calls;		  /* by call */
	uint32_t frame_records;
	uint64_t judged_from;
	uint64_t calls_made;
	uint64_t first_calls_made; /* by the first snapshot of the incident */
	uint64_t event_count;
	uint64_t torn_records;
	int64_t device_minus_host_ns;
	bool probed;
	bool expects_records; /* the kernel that it has got to has probes, run or not */
	bool has_unknown_events;
	bool intact;
	bool checksummed;

	/* Event ids run from here through host events, kept records, and each frame's cells. */
	int64_t first_id;
	struct link *links; /* for each cell */
	int64_t device_offset_ns;
	int64_t clock_error_ns; /* -1: not bounded */
};

/* Fills in the rest from the members up to `outdated`. */
void history__load(struct history *history);
void history__release(struct history *history);

/* EPTRACE_OP_COUNT if neither host nor device says. */
enum eptrace_op history__op(const struct history *history, uint64_t call);

/* The first call with a launch that has not ended, or 0. */
uint64_t history__open_call(const struct history *history);

/* These return NULL if there is none. */
const struct frame *history__frame(const struct history *history, uint64_t call);
const struct host_call *history__call(const struct history *history, uint64_t call);

/* The record in a cell, if it is a valid one of the frame's call and of one of `kinds`. */
static inline const struct eptrace_record *history__record_if(const struct frame *frame,
							      uint32_t cell, uint32_t kinds)
{
	const struct eptrace_record *record = frame->records + cell;

	if (frame->damaged) {
		const struct eptrace_section *frames = &frame->dump->header.frames;
		uint64_t offset =
			(const unsigned char *)record - frame->dump->bytes - frames->offset;

		if (!dump__read(frame->dump, frames, offset, sizeof(*record)))
			return NULL;
	}
	if (!record__is(record, kinds) || record->call != (uint32_t)frame->call)
		return NULL;
	return frame->whole || record->check == eptrace_record__check(record) ? record : NULL;
}

static inline int64_t history__kept_id(const struct history *history, size_t index)
{
	return history->first_id + (int64_t)(history->host.count + index);
}

static inline size_t history__cell_index(const struct history *history, const struct frame *frame,
					 uint32_t cell)
{
	return (size_t)(frame - history->frames.items) * history->frame_records + cell;
}

static inline int64_t history__cell_id(const struct history *history, const struct frame *frame,
				       uint32_t cell)
{
	return history__kept_id(history,
				history->kept.count + history__cell_index(history, frame, cell));
}

static inline int64_t history__end_id(const struct history *history)
{
	return history__kept_id(history, history->kept.count +
						 history->frames.count * history->frame_records);
}

/* When a snapshot was taken, on the device's clock; 0 for a raw ring. */
static inline uint64_t history__device_time(const struct history *history, const struct dump *dump)
{
	uint64_t host_ns = dump->header.snapshot.time_ns;

	return host_ns ? host_ns + (uint64_t)history->device_minus_host_ns : 0;
}

/* Steps of history__load(). */
void history__load_frames(struct history *history);
void history__load_host(struct history *history);

#endif
