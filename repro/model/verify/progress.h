/* Shows how a long search is going, and tells it when time is up. */
#ifndef REPRO_MODEL_VERIFY_PROGRESS_H
#define REPRO_MODEL_VERIFY_PROGRESS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct search_progress {
	double max_seconds; /* 0: no limit */
	double started;
	double shown_at;
	bool on_terminal;
	bool line_open;
	uint64_t sequences_done;
	uint64_t states_done; /* in those sequences */
};

void search_progress__start(struct search_progress *progress, double max_seconds);

/* For struct search_limits. */
bool search_progress__tick(void *context, uint64_t states, size_t bytes);

/* Makes room for other output. */
void search_progress__hide(struct search_progress *progress);

#endif
