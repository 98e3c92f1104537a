#include "tracer/supervisor/job.h"

#include "tracer/ring/say.h"

#include <errno.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127, EXIT_BY_SIGNAL = 128 };

int job__catch_signals(struct job *job)
{
	sigset_t caught;

	/* The supervisor stops with the job, so that a shell's job control works. */
	sigfillset(&caught);
	sigdelset(&caught, SIGTSTP);
	sigdelset(&caught, SIGTTIN);
	job->signals = signalfd(-1, &caught, SFD_NONBLOCK | SFD_CLOEXEC);
	if (job->signals < 0)
		return -errno;
	sigprocmask(SIG_BLOCK, &caught, &job->mask_before);
	/* If SIGCHLD is ignored, exit statuses are thrown away. */
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, &job->child_action_before);
	return 0;
}

void job__release(struct job *job)
{
	close(job->signals);
	sigaction(SIGCHLD, &job->child_action_before, NULL);
	sigprocmask(SIG_SETMASK, &job->mask_before, NULL);
}

void job__exec(char *const *command)
{
	execvp(command[0], command);

	int status = errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;

	say("cannot run %s: %s", command[0], strerror(errno));
	_exit(status);
}

bool job__next_signal(const struct job *job, struct signalfd_siginfo *info)
{
	return read(job->signals, info, sizeof(*info)) == sizeof(*info);
}

bool job__should_forward(const struct job *job, const struct signalfd_siginfo *info)
{
	if (!job->pid || info->ssi_signo == SIGCHLD)
		return false;
	/* A terminal signals the whole process group, but tells only the leader of a hang-up. */
	if (info->ssi_code == SI_KERNEL)
		return getpgid(job->pid) != getpgrp() || info->ssi_signo == SIGALRM ||
		       (info->ssi_signo == SIGHUP && getsid(0) == getpid());
	/* Not the SIGPIPE of the supervisor's own write, nor the job's kill of its own group. */
	return (pid_t)info->ssi_pid != getpid() && (pid_t)info->ssi_pid != job->pid;
}

bool job__is_stop_request(int signal)
{
	struct sigaction action;

	if (signal != SIGINT && signal != SIGHUP)
		return signal == SIGTERM;
	return sigaction(signal, NULL, &action) == 0 && action.sa_handler != SIG_IGN;
}

int job__pass_on_status(int wait_status)
{
	if (!WIFSIGNALED(wait_status))
		return WEXITSTATUS(wait_status);

	int fatal = WTERMSIG(wait_status);
	sigset_t only;

	/* A core of the supervisor could replace the job's. */
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
	prctl(PR_SET_DUMPABLE, 0);
	sigemptyset(&only);
	sigaddset(&only, fatal);
	signal(fatal, SIG_DFL);
	sigprocmask(SIG_UNBLOCK, &only, NULL);
	kill(getpid(), fatal);
	/* PID 1 survives that. */
	return EXIT_BY_SIGNAL + fatal;
}
