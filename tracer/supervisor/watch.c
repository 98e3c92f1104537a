#include "tracer/supervisor/watch.h"

#include "tracer/supervisor/clock.h"
#include "tracer/supervisor/collective_hang.h"
#include "tracer/supervisor/process_view.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

/* A process that closes its ring usually exits next, and its status belongs in the snapshot. */
#define WAIT_AFTER_CLOSE SECOND
/* Marks that a stream passes this long after an error show that the error was not sticky. */
#define MOVED_AFTER_ERROR SECOND

struct watch *watch__open(int socket, const struct session_message *hello,
			  const int fds[SESSION_MAX_FDS])
{
	struct ring_view ring;
	int err = ring_view__open(&ring, fds[0]);

	if (!err && strchr(hello->text, '/'))
		err = -EBADMSG;

	bool of_process = !err && ring_view__process(&ring);
	struct stream_timers *streams = of_process ? collective_hang__new_timers() : NULL;
	struct watch *watch = err || (of_process && !streams) ? NULL : malloc(sizeof(*watch));

	if (!watch) {
		free(streams);
		ring_view__close(&ring);
		if (fds[1] >= 0)
			close(fds[1]);
		errno = err ? -err : ENOMEM;
		return NULL;
	}
	*watch = (struct watch){
		.ring = ring,
		.hello = *hello,
		.socket = socket,
		.gpu_memory = fds[1],
		.memory = -1,
		.streams = streams,
		.opened_at = clock__now(),
		.moved_at = clock__now(),
	};
	process__init(&watch->process, socket);
	return watch;
}

void watch__close(struct watch *watch)
{
	ring_view__close(&watch->ring);
	process__release(&watch->process);
	if (watch->socket >= 0)
		close(watch->socket);
	if (watch->gpu_memory >= 0)
		close(watch->gpu_memory);
	if (watch->memory >= 0)
		close(watch->memory);
	for (size_t i = 0; i < watch->mailbox_count; i++)
		close(watch->mailboxes[i]);
	free(watch->streams);
	free(watch);
}

/* Takes the descriptor over, and makes room by closing those that the rank has emptied. */
static void add_mailbox(struct watch *watch, int mailbox)
{
	size_t kept = 0;
	int bytes;

	for (size_t i = 0; i < watch->mailbox_count; i++) {
		if (ioctl(watch->mailboxes[i], FIONREAD, &bytes) == 0 && bytes)
			watch->mailboxes[kept++] = watch->mailboxes[i];
		else
			close(watch->mailboxes[i]);
	}
	if (kept < SESSION_MAX_MAILBOXES)
		watch->mailboxes[kept++] = mailbox;
	else
		close(mailbox);
	watch->mailbox_count = kept;
}

void watch__listen(struct watch *watch)
{
	struct session_message message;
	int fds[SESSION_MAX_FDS];

	while (watch->socket >= 0) {
		int err = session__receive(watch->socket, &message, fds, 0);

		if (err == -EAGAIN)
			return;
		if (!err && message.kind == MESSAGE_EXITING)
			process__announced_exit(&watch->process, (uint8_t)message.value);
		if (!err && message.kind == MESSAGE_MAILBOX && fds[0] >= 0) {
			add_mailbox(watch, fds[0]);
			fds[0] = -1;
		}
		if (!err && message.kind == MESSAGE_PYTHON && watch->memory < 0) {
			watch->python = message.python;
			watch->memory = fds[0];
			fds[0] = -1;
		}
		session__close_fds(fds);
		if (err == -EPIPE) {
			close(watch->socket);
			watch->socket = -1;
			process__hung_up(&watch->process);
		}
	}
}

/* The whole number of the call in a kept record, which is near the last one that ended. */
static uint64_t call_of_kept(const struct watch *watch, uint64_t index, uint64_t last_call)
{
	struct eptrace_record record;

	if (!ring_view__kept(&watch->ring, index, &record))
		return last_call + 1;
	return last_call + (int32_t)(record.call - (uint32_t)last_call);
}

static bool only_unmasks(const struct watch *watch, uint64_t kept_count)
{
	struct eptrace_record record;

	if (kept_count - watch->kept_seen > EPTRACE_MAX_RANKS)
		return false;
	for (uint64_t index = watch->kept_seen; index < kept_count; index++) {
		if (!ring_view__kept(&watch->ring, index, &record) || record.kind != EPTRACE_MASK ||
		    record.value)
			return false;
	}
	return true;
}

static void look_for_timeout(struct watch *watch, struct observation *seen)
{
	struct eptrace_progress *progress = &watch->ring.live->progress;
	/* In this order, since a call counts its timeouts before it ends. */
	uint64_t last_call = eptrace_load(&progress->last_call);
	uint64_t kept_count = eptrace_load(&progress->kept_count);

	watch->clean_call = last_call;
	if (kept_count == watch->kept_seen)
		return;
	if (only_unmasks(watch, kept_count)) {
		if (eptrace_load(&progress->kept_saved) == watch->kept_seen)
			eptrace_store(&progress->kept_saved, kept_count);
	} else {
		uint64_t first_call = call_of_kept(watch, watch->kept_seen, last_call);

		watch->clean_call = MIN(last_call, first_call - (first_call > 0));
		seen->fault = EPTRACE_ON_TIMEOUT;
		seen->fault_call = call_of_kept(watch, kept_count - 1, last_call);
	}
	watch->kept_seen = kept_count;
}

static void look_for_error(struct watch *watch, struct observation *seen)
{
	if (watch->error_seen || seen->fault ||
	    !__atomic_load_n(&watch->ring.live->first_error.error.code, __ATOMIC_ACQUIRE))
		return;
	watch->error_seen = true;
	watch->error_at = clock__now();
	seen->fault = EPTRACE_ON_CUDA_ERROR;
	seen->fault_call = watch->clean_call + 1;
}

const struct watch *watch__sibling(const struct watch *watch, const struct watch *rings)
{
	uint64_t process_id = watch->ring.fixed.process_id;

	for (const struct watch *other = rings; other && process_id; other = other->next) {
		if (other->ring.fixed.process_id == process_id && !other->finished &&
		    watch__is_of_process(other) != watch__is_of_process(watch))
			return other;
	}
	return NULL;
}

/* A wait that is over shows for two more periods, which must not make a hang by themselves. */
static void count_periods(struct watch *watch, const struct look *look)
{
	struct eptrace_header *live = watch->ring.live;

	watch->period_ns += look->elapsed_ns;
	if (!(live->may_ignore & EPTRACE_FEATURE_LONG_WAITS) || live->first_error.error.code ||
	    watch->process.state != EPTRACE_PROCESS_ALIVE ||
	    watch->period_ns < MIN(SECOND / 2, look->hang_timeout_ns / 4))
		return;
	watch->period_ns = 0;
	__atomic_fetch_add(&live->long_waits.period, 1, __ATOMIC_RELAXED);
}

static bool polls_for_long(const struct watch *watch)
{
	const struct eptrace_header *live = watch->ring.live;

	return (live->may_ignore & EPTRACE_FEATURE_LONG_WAITS) && !live->first_error.error.code &&
	       eptrace_long_waits__any(&live->long_waits);
}

/* A launch that is queued behind a long kernel waits for no peer. */
static bool is_held_back(const struct watch *watch, const struct watch *rings)
{
	const struct watch *process = watch__sibling(watch, rings);

	return process && !watch->ring.live->progress.open_waits && !polls_for_long(watch) &&
	       process_view__holds_ep_back(&process->ring);
}

static bool group_hangs(struct watch *watch, const struct look *look)
{
	uint64_t ended = eptrace_load(&watch->ring.live->progress.launches_ended);

	if (ended != watch->launches_seen)
		watch->moved_at = clock__now();
	watch->stalled_ns += look->elapsed_ns;
	count_periods(watch, look);
	if (ended != watch->launches_seen ||
	    !(ring_view__is_busy(&watch->ring) || polls_for_long(watch)) ||
	    (!watch->hung && watch->stalled_ns >= look->hang_timeout_ns &&
	     is_held_back(watch, look->rings)))
		watch->stalled_ns = 0;
	watch->launches_seen = ended;
	return watch->stalled_ns >= look->hang_timeout_ns;
}

static bool has_overcome(const struct watch *watch, const struct observation *seen)
{
	if (watch->fault == EPTRACE_ON_HANG)
		return !watch->hung && (!seen->fault || watch->clean_call > watch->fault_call);
	if (watch__is_of_process(watch))
		return watch->fault && watch->moved_at > watch->error_at + MOVED_AFTER_ERROR;
	return watch->fault && watch->clean_call > watch->fault_call;
}

bool watch__hangs(const struct watch *watch)
{
	return watch->hung && watch->process.state == EPTRACE_PROCESS_ALIVE &&
	       !ring_view__has_flag(&watch->ring, EPTRACE_CLOSED);
}

struct observation watch__observe(struct watch *watch, const struct look *look)
{
	struct observation seen = { 0 };
	bool was_hung = watch->hung;

	watch->hung = watch__is_of_process(watch) ? collective_hang__look(watch, look)
						  : group_hangs(watch, look);
	look_for_timeout(watch, &seen);
	look_for_error(watch, &seen);
	if (has_overcome(watch, &seen))
		seen.overcome = watch->fault;
	if (!seen.fault && !was_hung && watch__hangs(watch)) {
		seen.fault = EPTRACE_ON_HANG;
		seen.fault_call = watch->clean_call;
	}
	return seen;
}

static bool has_peers(const struct watch *watch, const struct watch *rings)
{
	if (!watch__is_of_process(watch))
		return !ring_view__has_flag(&watch->ring, EPTRACE_CLOSED);
	for (const struct watch *group = watch__sibling(watch, rings); group;
	     group = watch__sibling(watch, group->next)) {
		if (!ring_view__has_flag(&group->ring, EPTRACE_CLOSED))
			return true;
	}
	return ring_view__communicator_count(&watch->ring) > 0;
}

bool watch__has_died(const struct watch *watch, const struct watch *rings)
{
	const struct process *process = &watch->process;

	if (process->state == EPTRACE_PROCESS_ALIVE || !has_peers(watch, rings))
		return false;
	return process->state != EPTRACE_PROCESS_EXITED || process->exit_code != 0;
}

bool watch__has_ended(struct watch *watch, const struct watch *rings, uint64_t now)
{
	/* A process ring goes first, as its groups tell what its end means. */
	if (watch->process.state != EPTRACE_PROCESS_ALIVE)
		return watch->process.settled &&
		       (watch__is_of_process(watch) || !watch__sibling(watch, rings));
	if (!watch->closed_at && ring_view__has_flag(&watch->ring, EPTRACE_CLOSED))
		watch->closed_at = now;
	return watch->closed_at && now - watch->closed_at >= WAIT_AFTER_CLOSE;
}

void watch__want_snapshot(struct watch *watch, enum eptrace_trigger trigger, uint32_t incident)
{
	if (watch->finished || trigger__is_fault(watch->due.trigger))
		return;
	watch->due.trigger = trigger;
	watch->due.incident = MAX(watch->due.incident, incident);
}
