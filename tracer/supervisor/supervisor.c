#include "tracer/supervisor/supervisor.h"

#include "tracer/ring/say.h"
#include "tracer/supervisor/clock.h"
#include "tracer/supervisor/folder.h"
#include "tracer/supervisor/job.h"
#include "tracer/supervisor/recorder.h"
#include "tracer/supervisor/recovery.h"
#include "tracer/supervisor/run_id.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* How long a SIGTERM waits for the snapshot that shows what the job was doing. */
#define SIGTERM_DELAY (500 * MILLISECOND)
/* How long ranks may outlive the command before their rings are saved as they are. */
#define STRAGGLER_PATIENCE SECOND

struct supervisor {
	struct session_folder session;
	struct recorder recorder;
	struct job job;
	bool standing_by;
	uint64_t forward_sigterm_at; /* 0: none is being held */
	uint64_t give_up_at;	     /* 0: the command has not ended */
	int heir_pipe;		     /* -1: there is no heir */
	bool is_heir;
};

void supervisor__default_options(struct supervisor_options *options)
{
	static struct session_folder outer;
	const char *path = getenv(SESSION_VARIABLE);

	*options = (struct supervisor_options){
		.settings = { .frame_bytes = 4 << 20,
			      .hang_timeout_ns = 60 * SECOND,
			      .max_incidents = 8 },
		.ring_dir = session_folder__default_ring_dir(),
	};
	if (!path || session_folder__open(&outer, path) != 0)
		return;
	session_folder__close(&outer);
	options->settings = outer.settings;
	options->outer_out = outer.settings.out;
	options->ring_dir = dirname(outer.path);
}

/* Takes over from a supervisor that was killed, once its dumper has let go of the pipe too. */
static void inherit(struct supervisor *supervisor)
{
	struct recorder *recorder = &supervisor->recorder;

	supervisor->is_heir = true;
	supervisor->job.pid = 0;
	supervisor->standing_by = false;
	supervisor->forward_sigterm_at = supervisor->give_up_at = 0;
	dump_queue__release(&recorder->queue);
	for (struct watch *ring = recorder->rings; ring; ring = ring->next) {
		struct stat file;
		bool saved =
			fstat(ring->ring.fd, &file) == 0 && !file.st_nlink && *ring->hello.text;

		ring->finished = saved;
		ring->being_saved = false;
		ring->due = (struct due_snapshot){ 0 };
	}
}

/*
 * Launchers follow SIGTERM with a SIGKILL to the whole process group, at times within milliseconds.
 * The heir waits outside the group, and returns from here only if that ends the supervisor.
 */
static void appoint_heir(struct supervisor *supervisor)
{
	int ends[2];
	char done;

	if (supervisor->heir_pipe >= 0 || supervisor->is_heir || !supervisor->recorder.rings ||
	    pipe2(ends, O_CLOEXEC) != 0)
		return;

	pid_t heir = fork();

	if (heir != 0) {
		/* Both sides do it, since the SIGKILL may come before the heir has run. */
		if (heir > 0)
			setpgid(heir, heir);
		close(ends[0]);
		supervisor->heir_pipe = ends[1];
		return;
	}
	setpgid(0, 0);
	close(ends[1]);
	if (read(ends[0], &done, 1) == 1)
		_exit(0);
	close(ends[0]);
	inherit(supervisor);
}

static void dismiss_heir(struct supervisor *supervisor)
{
	if (supervisor->heir_pipe < 0)
		return;
	dprintf(supervisor->heir_pipe, "\n");
	close(supervisor->heir_pipe);
	supervisor->heir_pipe = -1;
}

static void handle_signal(struct supervisor *supervisor, const struct signalfd_siginfo *info)
{
	int signal = (int)info->ssi_signo;

	if (job__is_stop_request(signal)) {
		supervisor->standing_by = false;
		recorder__job_stopping(&supervisor->recorder);
		appoint_heir(supervisor);
	}
	if (!job__should_forward(&supervisor->job, info))
		return;
	if (signal == SIGTERM && !supervisor->forward_sigterm_at)
		supervisor->forward_sigterm_at = clock__now() + SIGTERM_DELAY;
	else
		kill(supervisor->job.pid, signal);
}

static void forward_held_sigterm(struct supervisor *supervisor)
{
	if (!supervisor->forward_sigterm_at ||
	    (supervisor->recorder.queue.batch && clock__now() < supervisor->forward_sigterm_at))
		return;
	if (supervisor->job.pid)
		kill(supervisor->job.pid, SIGTERM);
	supervisor->forward_sigterm_at = 0;
}

static void reap_children(struct supervisor *supervisor)
{
	int status;
	pid_t pid;

	while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
		recorder__child_ended(&supervisor->recorder, pid, status);
		if (pid == supervisor->job.pid) {
			supervisor->job.pid = 0;
			supervisor->job.wait_status = status;
		}
	}
}

/* Returns false when nothing is left to do. */
static bool step(struct supervisor *supervisor)
{
	struct recorder *recorder = &supervisor->recorder;
	struct signalfd_siginfo info;

	recorder__listen(recorder);
	while (job__next_signal(&supervisor->job, &info))
		handle_signal(supervisor, &info);
	reap_children(supervisor);
	recorder__look(recorder);
	forward_held_sigterm(supervisor);
	if (clock__now() > recorder->stopping_until)
		dismiss_heir(supervisor);
	if (supervisor->job.pid || supervisor->standing_by)
		return true;
	if (!supervisor->give_up_at)
		supervisor->give_up_at = clock__now() + STRAGGLER_PATIENCE;
	if (clock__now() >= supervisor->give_up_at)
		recorder__finish_all(recorder);
	return recorder->rings || recorder->queue.batch;
}

static void remove_if_unused(struct session_folder *folder, void *unused)
{
	(void)unused;
	session_folder__remove_if_unused(folder);
}

static int open_session(struct supervisor *supervisor, const struct supervisor_options *options)
{
	struct session_folder *session = &supervisor->session;
	int err = job__catch_signals(&supervisor->job);

	if (err)
		return err;
	session_folder__visit(options->ring_dir, remove_if_unused, NULL);
	session->settings = options->settings;
	session->settings.run_id = run_id__choose(options->settings.out);
	err = session_folder__create(session, options->ring_dir, options->name);
	if (err)
		job__release(&supervisor->job);
	return err;
}

static void close_session(struct supervisor *supervisor)
{
	bool has_failed = supervisor->recorder.queue.has_failed;

	dismiss_heir(supervisor);
	session_folder__stop_listening(&supervisor->session);
	recorder__release(&supervisor->recorder);
	if (!has_failed)
		recovery__save_rings(&supervisor->session, false, &(struct dump_report){ 0 });
	session_folder__remove_if_unused(&supervisor->session);
	session_folder__close(&supervisor->session);
	close(supervisor->job.signals);
}

static int start_job(struct supervisor *supervisor, const struct supervisor_options *options)
{
	pid_t pid = options->command ? fork() : 0;

	if (pid < 0)
		return -errno;
	if (pid == 0) {
		setenv(SESSION_VARIABLE, supervisor->session.path, 1);
		if (options->prepare)
			options->prepare(options->data);
	}
	if (pid == 0 && options->command) {
		job__release(&supervisor->job);
		job__exec(options->command);
	}
	supervisor->job.pid = pid;
	supervisor->standing_by = !options->command;
	return 0;
}

/* Each ring takes several descriptors. The job keeps its own limit, having started. */
static void allow_many_files(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

static const char *second_folder(const struct supervisor_options *options)
{
	struct stat own;
	struct stat outer;

	if (!options->outer_out || strcmp(options->outer_out, options->settings.out) == 0 ||
	    (stat(options->outer_out, &outer) == 0 && stat(options->settings.out, &own) == 0 &&
	     own.st_dev == outer.st_dev && own.st_ino == outer.st_ino))
		return NULL;
	return options->outer_out;
}

static int run_untraced(const struct supervisor_options *options, int err)
{
	say("cannot keep rings in %s: %s%s", options->ring_dir, strerror(-err),
	    options->command ? "; running untraced" : "");
	if (!options->command)
		return err;
	unsetenv(SESSION_VARIABLE);
	job__exec(options->command);
}

int supervisor__run(const struct supervisor_options *options)
{
	struct supervisor supervisor = { .heir_pipe = -1 };
	int err = open_session(&supervisor, options);

	if (err)
		return run_untraced(options, err);
	recorder__init(&supervisor.recorder, &supervisor.session, second_folder(options));
	/* Ranks whose launcher dies become children, with an exit status to read. */
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	err = start_job(&supervisor, options);
	if (!err)
		allow_many_files();
	while (!err && step(&supervisor))
		recorder__wait(&supervisor.recorder, supervisor.job.signals);
	close_session(&supervisor);
	if (supervisor.is_heir)
		_exit(0);
	if (err) {
		job__release(&supervisor.job);
		return run_untraced(options, err);
	}
	return supervisor.job.wait_status;
}
