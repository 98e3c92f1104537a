#include "repro/launch/child.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile sig_atomic_t interrupted;
static volatile sig_atomic_t running_child;

bool child__was_interrupted(void)
{
	return interrupted;
}

static int spawn(pid_t *child, char **argv, int output, const sigset_t *mask)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	int error;

	posix_spawn_file_actions_init(&actions);
	if (output != CHILD_SAME_OUTPUT) {
		posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
		posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
	}
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, mask);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
	fflush(NULL);
	error = posix_spawnp(child, argv[0], &actions, &attributes, argv, environ);
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	return error;
}

static void pass_on(int number, siginfo_t *info, void *context)
{
	(void)context;
	interrupted = true;
	/* A terminal signals the child too, and mpirun takes a second Ctrl-C as "do not clean up".
	 */
	if (running_child && info->si_code != SI_KERNEL)
		kill(running_child, number);
}

int child__run(struct words *command, int output)
{
	static const int passed_on[] = { SIGHUP, SIGINT, SIGTERM };
	enum { PASSED_ON = sizeof(passed_on) / sizeof(*passed_on) };
	struct sigaction action = { .sa_sigaction = pass_on, .sa_flags = SA_SIGINFO | SA_RESTART };
	struct sigaction actions_before[PASSED_ON];
	sigset_t held, mask_before;
	int error, status = 0;
	pid_t child = 0;

	/* None may be lost before the child's number is known. */
	sigemptyset(&held);
	for (int i = 0; i < PASSED_ON; i++)
		sigaddset(&held, passed_on[i]);
	sigprocmask(SIG_BLOCK, &held, &mask_before);
	signal(SIGCHLD, SIG_DFL);
	error = command->incomplete ? ENOMEM : spawn(&child, command->argv, output, &mask_before);
	running_child = error ? 0 : child;
	for (int i = 0; i < PASSED_ON; i++) {
		sigaction(passed_on[i], NULL, &actions_before[i]);
		if (actions_before[i].sa_handler != SIG_IGN)
			sigaction(passed_on[i], &action, NULL);
	}
	sigprocmask(SIG_SETMASK, &mask_before, NULL);
	if (!error && waitpid(child, &status, 0) < 0)
		error = errno;
	running_child = 0;
	for (int i = 0; i < PASSED_ON; i++)
		sigaction(passed_on[i], &actions_before[i], NULL);
	if (error)
		fprintf(stderr, "eptrace-repro: cannot run %s: %s\n",
			command->count ? command->argv[0] : "a program", strerror(error));
	words__release(command);
	if (error)
		return -1;
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
