/* The rings of a traced process, and their connections to its supervisor. */
#include "tracer/ring/live.h"

#include "base/error.h"
#include "tracer/ring/gpu_backing.h"
#include "tracer/ring/ids.h"
#include "tracer/ring/process_ring.h"
#include "tracer/ring/python.h"
#include "tracer/ring/ring.h"
#include "tracer/ring/ring_file.h"
#include "tracer/ring/session.h"
#include "tracer/ring/shared_signals.h"
#include "tracer/ring/system_facts.h"
#include "tracer/ring/thread.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <sys/socket.h>

#define UNTRACED "; running untraced"

struct live_ring {
	struct eptrace_ring ring;
	LIST_ENTRY(live_ring) link;
	struct ring_file file;
	struct gpu_backing gpu;
	bool has_copier;
	pthread_t copier;
};

/* What opening a ring works with. */
struct opening {
	bool of_process;
	struct eptrace_ring_opts opts;
	struct session_settings settings;
	struct eptrace_header plan;
	const char *path;
	int dir;
};

static pthread_mutex_t rings_lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, live_ring) rings;
static uint32_t groups_opened;
static pthread_once_t hooks_once = PTHREAD_ONCE_INIT;

static void lock_rings(void)
{
	pthread_mutex_lock(&rings_lock);
}

static void unlock_rings(void)
{
	pthread_mutex_unlock(&rings_lock);
}

/* A child that kept the socket open would also hide its parent's death. */
static void disown_rings(void)
{
	for (struct live_ring *live = LIST_FIRST(&rings); live; live = LIST_NEXT(live, link)) {
		if (live->ring.inherited)
			continue;
		live->ring.inherited = true;
		ring_file__disown(&live->file);
		if (live->ring.socket >= 0)
			close(live->ring.socket);
		live->ring.socket = -1;
	}
	groups_opened = 0;
	unlock_rings();
}

/* Older kernels tell only a parent how a process ended, and a launcher may stand in between. */
static void announce_exit(int status, void *unused)
{
	const struct session_message message = { .kind = MESSAGE_EXITING, .value = status & 0xff };

	(void)unused;
	if (pthread_mutex_trylock(&rings_lock) != 0)
		return;
	for (struct live_ring *live = LIST_FIRST(&rings); live; live = LIST_NEXT(live, link)) {
		if (live->ring.socket >= 0)
			session__send(live->ring.socket, &message, NULL);
	}
	unlock_rings();
}

static void install_process_hooks(void)
{
	pthread_atfork(lock_rings, unlock_rings, disown_rings);
	on_exit(announce_exit, NULL);
}

void live_rings__mark(const char *name, int64_t number)
{
	pthread_once(&hooks_once, install_process_hooks);
	lock_rings();

	int index = job_marks__set(name, number);

	for (struct live_ring *live = LIST_FIRST(&rings); live; live = LIST_NEXT(live, link)) {
		if (index >= 0 && !live->ring.inherited)
			job_marks__publish(&live->ring, (uint32_t)index);
	}
	unlock_rings();
	if (index < 0)
		SAY_ONCE_A_JOB(
			"the mark '%.64s' is ignored: a process can have %u names of 1 to %d bytes",
			name ? name : "", EPTRACE_MAX_JOB_MARKS, JOB_MARK_NAME_BYTES - 1);
}

void live_rings__output_checked(bool right)
{
	pthread_once(&hooks_once, install_process_hooks);
	lock_rings();
	for (struct live_ring *live = LIST_FIRST(&rings); live; live = LIST_NEXT(live, link)) {
		if (!live->ring.inherited)
			job_marks__output_checked(&live->ring, right);
	}
	unlock_rings();
}

static int copy_frames(struct live_ring *live)
{
	int result = gpu_backing__copy_frames(&live->gpu);

	/* The job itself may never look at the error. */
	if (cuda_error__is_fatal(result))
		eptrace_ring__cuda_error(&live->ring, result, "eptrace's copy of the ring");
	return result;
}

/* Spares the supervisor a CUDA context of its own, for as long as this one works. */
static void *serve_copies(void *argument)
{
	struct live_ring *live = argument;
	struct session_message message;
	int err;

	while ((err = session__receive(live->ring.socket, &message, NULL, -1)) != -EPIPE) {
		if (err || message.kind != MESSAGE_COPY)
			continue;
		message.kind = MESSAGE_COPIED;
		message.error = copy_frames(live);
		session__send(live->ring.socket, &message, NULL);
	}
	return NULL;
}

static void finish(struct live_ring *live)
{
	uint32_t flags = live->ring.header->flags | EPTRACE_CLOSED;

	ring__unshare_signals(&live->ring);
	if (live->has_copier) {
		shutdown(live->ring.socket, SHUT_RD);
		pthread_join(live->copier, NULL);
	}
	if (live->gpu.frames && copy_frames(live) == 0)
		flags &= ~EPTRACE_DEVICE_BACKED;
	/* From here on the supervisor takes the file as final. */
	__atomic_store_n(&live->ring.header->flags, flags, __ATOMIC_RELEASE);
	gpu_backing__release(&live->gpu);
}

static void destroy(struct eptrace_ring *ring)
{
	struct live_ring *live = (struct live_ring *)ring;

	if (!ring->inherited)
		finish(live);
	lock_rings();
	LIST_REMOVE(live, link);
	ring_file__close(&live->file);
	if (live->ring.socket >= 0)
		close(live->ring.socket);
	unlock_rings();
	free(live);
}

static int read_session(struct opening *opening)
{
	opening->dir = session__open(opening->path);

	int err = opening->dir < 0 ? opening->dir
				   : session__read_settings(opening->dir, &opening->settings);

	if (err)
		SAY_ONCE("no supervisor of this user and release at %s: %s" UNTRACED, opening->path,
			 strerror(-err));
	return err;
}

static int plan_group(struct opening *opening, const struct eptrace_ring_opts *opts)
{
	int err = ring__read_opts(&opening->opts, opts);

	if (!err)
		err = ring_file__plan(&opening->plan, opening->dir, &opening->opts,
				      opening->settings.frame_bytes);
	opening->plan.group_index = __atomic_fetch_add(&groups_opened, 1, __ATOMIC_RELAXED);
	return err;
}

static int plan_ring(struct opening *opening, const struct eptrace_ring_opts *opts)
{
	struct eptrace_header *plan = &opening->plan;
	int err = opening->of_process ? ring_file__plan_process(plan, opening->dir)
				      : plan_group(opening, opts);

	if (err == -ENOSPC)
		SAY_ONCE_A_JOB(
			"no space for a ring in %s (choose another --ring-dir, or clear old rings "
			"with 'eptrace dump')" UNTRACED,
			opening->path);
	else if (err)
		SAY_ONCE_A_JOB("the library asked for a ring with bad options: %s" UNTRACED,
			       strerror(-err));
	plan->run_id = opening->settings.run_id;
	plan->ring_id = random_id();
	plan->created_ns = eptrace_now();
	plan->pid = getpid();
	plan->process_id = process_id();
	return err;
}

static int create_in(struct live_ring *live, const struct opening *opening, int dir)
{
	int err = ring_file__create(&live->file, dir, &opening->plan);

	if (err) {
		SAY_ONCE_A_JOB("cannot make a ring in %s: %s" UNTRACED, opening->path,
			       strerror(-err));
		return err;
	}
	live->ring = (struct eptrace_ring){ .destroy = destroy };
	ring__init(&live->ring, live->file.memory, &opening->plan, &opening->opts);
	if (opening->opts.writer != EPTRACE_WRITER_GPU)
		return 0;

	int result = gpu_backing__map(&live->gpu, live->ring.header, &live->ring.probe);
	/* Linux lets no device write to the pages of a file on disk. */
	bool try_memory = dir >= 0 && live->gpu.context && !live->gpu.ring;

	if (!result)
		return 0;
	gpu_backing__release(&live->gpu);
	ring_file__remove(&live->file, dir);
	if (try_memory)
		return -EXDEV;
	SAY_ONCE_A_JOB("the GPU cannot reach the ring: %s" UNTRACED, cuda_error__name(result));
	return -ENODEV;
}

static int create(struct live_ring *live, const struct opening *opening)
{
	bool would_page = opening->opts.writer == EPTRACE_WRITER_GPU && gpu_backing__would_page();
	int err = would_page ? -EXDEV : create_in(live, opening, opening->dir);

	if (err != -EXDEV)
		return err;
	err = create_in(live, opening, -1);
	if (!err)
		SAY_ONCE("the GPU cannot write to %s, which is no tmpfs, so the ring will not "
			 "outlive both rank and supervisor",
			 opening->path);
	return err;
}

bool live_ring__map_for_gpu(struct eptrace_ring *ring)
{
	struct gpu_backing *gpu = &((struct live_ring *)ring)->gpu;
	struct eptrace_probe probe;

	if (gpu->ring || gpu_backing__would_page())
		return gpu->ring;
	if (gpu_backing__map(gpu, ring->header, &probe)) {
		gpu_backing__release(gpu);
		return false;
	}
	ring->probe.progress = probe.progress;
	return true;
}

/* Returns the descriptor of the GPU's memory, or -1. */
static int move_frames_to_gpu(struct live_ring *live)
{
	int fd = -1;
	int result = gpu_backing__move_frames(&live->gpu, &live->ring.probe, &fd);

	if (result) {
		SAY_ONCE("no device ring (%s); using a mapped one", cuda_error__name(result));
		return -1;
	}
	live->ring.header->flags |= EPTRACE_DEVICE_BACKED;
	live->has_copier = thread__start(&live->copier, "eptrace-copier", serve_copies, live);
	return fd;
}

static void hand_to_supervisor(struct live_ring *live, const struct opening *opening)
{
	struct session_message message = { .kind = MESSAGE_RING };
	int fds[SESSION_MAX_FDS] = { live->file.fd, -1 };
	int err = live->ring.socket = session__connect(opening->dir, opening->path);

	if (live->ring.socket >= 0) {
		if (live->gpu.ring && opening->settings.backing == RING_DEVICE)
			fds[1] = move_frames_to_gpu(live);
		message.value = live->gpu.allocated_bytes;
		memcpy(message.gpu_uuid, live->gpu.uuid, sizeof(message.gpu_uuid));
		snprintf(message.text, sizeof(message.text), "%s", live->file.name);
		err = session__send(live->ring.socket, &message, fds);
	}
	if (fds[1] >= 0)
		close(fds[1]);
	if (err)
		SAY_ONCE(
			"the supervisor at %s is gone (%s); only 'eptrace dump' will save this ring",
			opening->path, strerror(-err));
	else
		python__offer(live->ring.socket);
	eptrace_ring__set_fact(&live->ring, "ring", live->gpu.frames ? "device" : "mapped");
}

static int open_in_session(struct live_ring *live, struct opening *opening,
			   const struct eptrace_ring_opts *opts)
{
	int err = read_session(opening);

	if (!err) {
		pthread_once(&hooks_once, install_process_hooks);
		err = plan_ring(opening, opts);
	}
	if (!err)
		err = create(live, opening);
	if (!err) {
		system_facts__add(&live->ring, opening->opts.writer);
		hand_to_supervisor(live, opening);
		lock_rings();
		job_marks__copy_to(&live->ring);
		LIST_INSERT_HEAD(&rings, live, link);
		unlock_rings();
	}
	if (opening->dir >= 0)
		close(opening->dir);
	return err;
}

static struct eptrace_ring *open_ring(struct opening *opening, const struct eptrace_ring_opts *opts)
{
	opening->path = secure_getenv(SESSION_VARIABLE);
	if (!opening->path || !*opening->path) {
		errno = ENOTCONN;
		return NULL;
	}

	struct live_ring *live = calloc(1, sizeof(*live));
	int err = live ? open_in_session(live, opening, opts) : -ENOMEM;

	if (err) {
		free(live);
		errno = -err;
		return NULL;
	}
	return &live->ring;
}

struct eptrace_ring *eptrace_ring__open(const struct eptrace_ring_opts *opts)
{
	return open_ring(&(struct opening){ 0 }, opts);
}

struct eptrace_ring *process_ring__open(struct eptrace_process **process)
{
	struct opening opening = { .of_process = true, .opts.writer = EPTRACE_WRITER_NONE };
	struct eptrace_ring *ring = open_ring(&opening, NULL);

	*process = ring ? ring__process(ring) : NULL;
	return ring;
}
