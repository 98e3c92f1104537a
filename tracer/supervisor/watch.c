#include "tracer/supervisor/watch.h"

#include "tracer/supervisor/clock.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

/* A process that closes its ring usually exits next, and its status belongs in the snapshot. */
#define WAIT_AFTER_CLOSE SECOND

struct watch *watch__open(int socket, const struct session_message *hello,
			  const int fds[SESSION_MAX_FDS])
{
	struct ring_view ring;
	int err = ring_view__open(&ring, fds[0]);

	if (!err && strchr(hello->text, '/'))
		err = -EBADMSG;

	struct watch *watch = err ? NULL : malloc(sizeof(*watch));

	if (!watch) {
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
		.opened_at = clock__now(),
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
	free(watch);
}

void watch__listen(struct watch *watch)
{
	struct session_message message;

	while (watch->socket >= 0) {
		int err = session__receive(watch->socket, &message, NULL, 0);

		if (err == -EAGAIN)
			return;
		if (!err && message.kind == MESSAGE_EXITING)
			process__announced_exit(&watch->process, (uint8_t)message.value);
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
	seen->fault = EPTRACE_ON_CUDA_ERROR;
	seen->fault_call = watch->clean_call + 1;
}

/* Returns whether the launch that was the oldest at the last look has ended. */
static bool time_stall(struct watch *watch, uint64_t elapsed_ns)
{
	uint64_t ended = eptrace_load(&watch->ring.live->progress.launches_ended);
	bool moved = ended != watch->launches_seen || !ring_view__is_busy(&watch->ring);

	watch->launches_seen = ended;
	watch->stalled_ns = moved ? 0 : watch->stalled_ns + elapsed_ns;
	return moved;
}

static bool has_overcome(const struct watch *watch, const struct observation *seen, bool moved)
{
	if (watch->fault == EPTRACE_ON_HANG)
		return moved && (!seen->fault || watch->clean_call > watch->fault_call);
	return watch->fault && watch->clean_call > watch->fault_call;
}

struct observation watch__observe(struct watch *watch, uint64_t elapsed_ns,
				  uint64_t hang_timeout_ns)
{
	struct observation seen = { 0 };
	bool was_hung = watch->stalled_ns >= hang_timeout_ns;
	bool moved = time_stall(watch, elapsed_ns);

	look_for_timeout(watch, &seen);
	look_for_error(watch, &seen);
	if (has_overcome(watch, &seen, moved))
		seen.overcome = watch->fault;
	if (!seen.fault && !was_hung && watch->stalled_ns >= hang_timeout_ns &&
	    watch->process.state == EPTRACE_PROCESS_ALIVE &&
	    !ring_view__has_flag(&watch->ring, EPTRACE_CLOSED)) {
		seen.fault = EPTRACE_ON_HANG;
		seen.fault_call = watch->clean_call;
	}
	return seen;
}

bool watch__has_died(const struct watch *watch)
{
	const struct process *process = &watch->process;

	if (process->state == EPTRACE_PROCESS_ALIVE ||
	    ring_view__has_flag(&watch->ring, EPTRACE_CLOSED))
		return false;
	return process->state != EPTRACE_PROCESS_EXITED || process->exit_code != 0;
}

bool watch__has_ended(struct watch *watch, uint64_t now)
{
	if (watch->process.state != EPTRACE_PROCESS_ALIVE)
		return watch->process.settled;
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
