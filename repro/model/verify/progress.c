#include "repro/model/verify/progress.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

/* A terminal's line is rewritten; a log gets a new one. */
#define TERMINAL_SECONDS 0.25
#define LOG_SECONDS 5.0

static double seconds_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

void search_progress__start(struct search_progress *progress, double max_seconds)
{
	*progress = (struct search_progress){
		.max_seconds = max_seconds,
		.started = seconds_now(),
		.on_terminal = isatty(STDERR_FILENO),
	};
}

bool search_progress__tick(void *context, uint64_t states, size_t bytes)
{
	struct search_progress *progress = context;
	double elapsed = seconds_now() - progress->started;

	if (elapsed - progress->shown_at >=
	    (progress->on_terminal ? TERMINAL_SECONDS : LOG_SECONDS)) {
		search_progress__hide(progress);
		fprintf(stderr, "verify: %.0f s, ", elapsed);
		if (progress->sequences_done)
			fprintf(stderr, "%" PRIu64 " sequences, ", progress->sequences_done);
		fprintf(stderr, "%" PRIu64 " states, %zu MiB%s", progress->states_done + states,
			bytes >> 20, progress->on_terminal ? "" : "\n");
		progress->shown_at = elapsed;
		progress->line_open = progress->on_terminal;
	}
	return progress->max_seconds <= 0 || elapsed < progress->max_seconds;
}

void search_progress__hide(struct search_progress *progress)
{
	if (progress->line_open)
		fputs("\r\033[K", stderr);
	progress->line_open = false;
}
