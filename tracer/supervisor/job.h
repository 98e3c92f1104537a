/* The command that a supervisor runs, and the signals that it passes on. */
#ifndef TRACER_SUPERVISOR_JOB_H
#define TRACER_SUPERVISOR_JOB_H

#include <signal.h>
#include <stdbool.h>
#include <sys/signalfd.h>

struct job {
	pid_t pid; /* 0: none, or it has ended */
	int wait_status;
	int signals; /* a signalfd */
	sigset_t mask_before;
	struct sigaction child_action_before;
};

/* From here on, signals wait in job->signals. Returns 0 or a negative errno. */
int job__catch_signals(struct job *job);

/* Puts signal handling back as it was. */
void job__release(struct job *job);

/* Replaces this process, or exits as a shell would. */
_Noreturn void job__exec(char *const *command);

/* Returns false when no signal is waiting. */
bool job__next_signal(const struct job *job, struct signalfd_siginfo *info);

/* Whether the signal was meant for the job, and has not reached it by itself. */
bool job__should_forward(const struct job *job, const struct signalfd_siginfo *info);

/* Whether it tells the job to stop. */
bool job__is_stop_request(int signal);

/* Ends this process by the signal that killed the job, or returns the status to exit with. */
int job__pass_on_status(int wait_status);

#endif
