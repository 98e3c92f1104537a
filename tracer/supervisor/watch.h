/* One ring under a supervisor's eye: tells its faults, and when it has got over them. */
#ifndef TRACER_SUPERVISOR_WATCH_H
#define TRACER_SUPERVISOR_WATCH_H

#include "tracer/ring/session.h"
#include "tracer/supervisor/call_patterns.h"
#include "tracer/supervisor/process.h"
#include "tracer/supervisor/ring_view.h"

/* A snapshot that is still to be taken. */
struct due_snapshot {
	enum eptrace_trigger trigger; /* 0: none */
	uint32_t incident;
	bool final;
	bool minor; /* the end of a process that had no peers and no fault */
	bool check; /* for hazards: it must not disturb the job, and may come to nothing */
};

/* What one look at a ring found. */
struct observation {
	enum eptrace_trigger overcome; /* a fault that it has got over, or 0 */
	enum eptrace_trigger fault;    /* a new one, after that, or 0 */
	uint64_t fault_call;
};

/* Whether a process that a daemon started has exited along with its peers on this node. */
enum teardown {
	TEARDOWN_NONE,
	TEARDOWN_AWAITED,
	TEARDOWN_SEEN,
	TEARDOWN_UNKNOWN, /* it has no peer here; those elsewhere will hang unless they go too */
};

struct watch {
	struct watch *next;
	struct ring_view ring;
	struct session_message hello; /* its MESSAGE_RING */
	struct process process;
	int socket;			      /* -1 once the rank has hung up */
	int gpu_memory;			      /* -1 for a mapped ring */
	int mailboxes[SESSION_MAX_MAILBOXES]; /* of its signal slots */
	size_t mailbox_count;
	struct shared_python python;
	int memory;		       /* of a Python process, or -1 */
	struct stream_timers *streams; /* of a process ring */

	enum eptrace_trigger fault; /* the latest one that it has not got over, or 0 */
	uint64_t fault_call;	    /* it has gone on once it ends a call after this one */
	uint64_t clean_call;	    /* the newest call known to have ended without a fault */
	uint64_t kept_seen;
	uint64_t launches_seen;
	uint64_t stalled_ns;
	uint64_t period_ns; /* since that of its long waits was raised */
	bool hung;
	bool error_seen;
	uint64_t error_at;
	uint64_t moved_at;	 /* when work was last seen to end */
	struct observation held; /* a fault that a cancellation may yet explain */
	enum teardown teardown;
	uint64_t closed_at;
	uint64_t opened_at;

	struct call_patterns patterns;
	bool check_due;

	struct due_snapshot due;
	bool finished;	  /* its final snapshot is due or under way */
	bool being_saved; /* the dumper reads its socket meanwhile */
	uint32_t ordinal; /* of its last snapshot */
	uint32_t saved_incident;
	uint64_t saved_at;
};

/* What a look at a ring goes by. */
struct look {
	uint64_t elapsed_ns; /* since the last one */
	uint64_t hang_timeout_ns;
	const struct watch *rings; /* all that the supervisor has */
	const char *out;
};

static inline bool trigger__is_fault(enum eptrace_trigger trigger)
{
	return trigger >= EPTRACE_ON_TIMEOUT && trigger <= EPTRACE_ON_DEATH;
}

static inline bool watch__is_of_process(const struct watch *watch)
{
	return watch->streams;
}

/* Takes the descriptors over, and the socket if it succeeds. NULL with errno set. */
struct watch *watch__open(int socket, const struct session_message *hello,
			  const int fds[SESSION_MAX_FDS]);
void watch__close(struct watch *watch);

/* Takes in what the rank has sent. */
void watch__listen(struct watch *watch);

struct observation watch__observe(struct watch *watch, const struct look *look);

/*
 * The next unfinished ring among `rings` that is of the same process and of the other sort: a
 * group's for a process ring, and the reverse. NULL if there is none.
 */
const struct watch *watch__sibling(const struct watch *watch, const struct watch *rings);

/* Whether the process has ended in a way that an orderly job does not, and had peers. */
bool watch__has_died(const struct watch *watch, const struct watch *rings);

/* Whether nothing more will be written to the ring or learnt about its process. */
bool watch__has_ended(struct watch *watch, const struct watch *rings, uint64_t now);

/* Whether the process is alive, and has stood still for the hang timeout. */
bool watch__hangs(const struct watch *watch);

/* Asks for a snapshot, unless a more telling one is due already. */
void watch__want_snapshot(struct watch *watch, enum eptrace_trigger trigger, uint32_t incident);

#endif
