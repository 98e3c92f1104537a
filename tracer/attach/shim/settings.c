#include "tracer/attach/shim/settings.h"

#include "tracer/attach/environment.h"
#include "tracer/attach/shim/loader.h"
#include "tracer/ptx/jit.h"
#include "tracer/ring/session.h"

#include <eptrace/format.h>

#include <libgen.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { UNREAD = -1 };

static _Atomic int layers = UNREAD;
static struct site_files adapters;

static unsigned read_layers(void)
{
	const char *session = getenv(SESSION_VARIABLE);
	const char *text = getenv(ATTACH_LAYERS_VARIABLE);
	unsigned chosen = ATTACH_ALL_LAYERS;

	if (!session || !*session)
		return 0;
	if (text && *text && attach__parse_layers(text, &chosen))
		SAY_ONCE_A_JOB(ATTACH_LAYERS_VARIABLE "=%s names no layers; using all", text);
	return chosen;
}

unsigned settings__layers(void)
{
	if (layers == UNREAD)
		layers = (int)read_layers();
	return (unsigned)layers;
}

static void stop_tracing(void)
{
	layers = 0;
}

static void install_fork_handler(void)
{
	pthread_atfork(NULL, NULL, stop_tracing);
}

void settings__leave_children_out(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, install_fork_handler);
}

static uint64_t number_in(const char *variable)
{
	const char *text = getenv(variable);

	return text ? strtoull(text, NULL, 10) : 0;
}

uint64_t settings__exact_after_ns(void)
{
	return number_in(ATTACH_EXACT_VARIABLE);
}

uint64_t settings__jitter_seed(uint32_t rank)
{
	return (number_in(PTX_JITTER_VARIABLE) * EPTRACE_MAX_RANKS + rank + 1) *
	       0x9e3779b97f4a7c15ULL;
}

void settings__wrapper_path(char *path, size_t size)
{
	char shim[PATH_MAX];

	snprintf(shim, sizeof(shim), "%s", loader__path_of(&adapters));
	snprintf(path, size, "%s/../../" PTX_WRAPPER_PATH, dirname(shim));
}

/* `eptrace run` has told of any that is wrong. */
static void read_adapters(void)
{
	char shim[PATH_MAX];

	snprintf(shim, sizeof(shim), "%s", loader__path_of(&adapters));
	(void)site_files__read_adapters(&adapters, dirname(dirname(dirname(shim))),
					&(struct error_text){ 0 });
}

const struct site_files *settings__adapters(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, read_adapters);
	return &adapters;
}
