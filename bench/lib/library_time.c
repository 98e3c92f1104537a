/* Times libepref's low-latency rounds on a GPU beside something else, taking turns with it. */
#include "bench/rounds/nccl_ep_rounds.h"

#include <epref/epref.h>

#include <err.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Where a group's memory happens to lie moves its time by as much as tracing does. */
#define GROUPS 24U

static const char usage[] =
	"Usage: library-time traced|nccl-ep\n"
	"Time a dispatch and a combine of libepref, untraced and beside it either traced (run\n"
	"this under `eptrace run`) or the installed NCCL EP.\n";

struct round {
	struct workload workload;
	struct epref_stream *stream;
	struct epref_group *group;
	struct epref_handle *handle;
};

static void check(int err)
{
	if (err)
		errx(EXIT_FAILURE, "%s", epref_last_error());
}

static int gather_alone(void *context, const void *mine, void *all, size_t bytes)
{
	(void)context;
	memcpy(all, mine, bytes);
	return 0;
}

static void round__enqueue(void *context)
{
	const struct round *round = context;
	const struct workload *workload = &round->workload;
	struct epref_dispatch dispatch = {
		.tokens = workload->tokens,
		.rows = workload->rows,
		.counts = workload->counts,
		.ids = workload->row_ids,
		.weights = workload->row_weights,
	};
	struct epref_combine combine = { .rows = workload->rows, .tokens = workload->combined };

	check(epref_handle__dispatch(round->handle, &dispatch));
	check(epref_handle__combine(round->handle, &combine));
}

static struct round_graph *round__open(struct round *round, struct workload workload, bool traced)
{
	struct epref_network alone = { .rank_count = 1, .allgather = gather_alone };
	struct epref_routing routing = { workload.token_count, workload.experts, workload.weights,
					 false };
	struct epref_config config = {
		.size = sizeof(config),
		.algorithm = EPREF_LOW_LATENCY,
		.layout = workload.expert_major ? EPREF_EXPERT_MAJOR : EPREF_RANK_MAJOR,
		.experts = ROUND_EXPERTS,
		.hidden = ROUND_HIDDEN,
		.max_tokens = ROUND_MAX_TOKENS,
		.max_topk = ROUND_TOPK,
		.timeout_ms = 2000,
		.untraced = !traced,
	};

	check(epref_stream__open(EPREF_CUDA, 0, &round->stream));
	check(epref_group__create(round->stream, &alone, &config, &round->group));
	if (traced && !epref_group__ring(round->group))
		errx(EXIT_FAILURE, "nothing is traced: run this under `eptrace run`");
	check(epref_handle__create(round->group, ROUND_TOPK, &round->handle));
	check(epref_handle__route(round->handle, &routing));
	round->workload = workload;
	round->workload.stream = epref_stream__native(round->stream);
	return round_graph__capture(&round->workload, round__enqueue, round);
}

static void round__close(struct round *round)
{
	epref_handle__destroy(round->handle);
	epref_group__destroy(round->group);
	epref_stream__close(round->stream);
}

static double mean(const double *samples)
{
	double sum = 0;

	for (uint32_t i = 0; i < GROUPS; i++)
		sum += samples[i];
	return sum / GROUPS;
}

static double variance_of_mean(const double *samples)
{
	double centre = mean(samples), sum = 0;

	for (uint32_t i = 0; i < GROUPS; i++)
		sum += (samples[i] - centre) * (samples[i] - centre);
	return sum / (GROUPS - 1) / GROUPS;
}

static void measure(uint32_t tokens, bool expert_major, bool traced)
{
	struct workload workload = workload__create(tokens, expert_major);
	struct round_graph *other = traced ? NULL : nccl_ep_rounds__capture(&workload);
	struct round plain[GROUPS] = { 0 }, recorded[GROUPS] = { 0 };
	double own_us[GROUPS], other_us[GROUPS];

	for (uint32_t i = 0; i < GROUPS; i++) {
		own_us[i] = round_graph__time(round__open(&plain[i], workload, false));
		if (traced)
			other = round__open(&recorded[i], workload, true);
		other_us[i] = round_graph__time(other);
	}
	printf("%-12s %6u %9.2f %9.2f", expert_major ? "expert-major" : "rank-major", tokens,
	       mean(own_us), mean(other_us));
	if (traced)
		printf(" %+9.2f (standard error %.2f)\n", mean(other_us) - mean(own_us),
		       sqrt(variance_of_mean(own_us) + variance_of_mean(other_us)));
	else
		printf(" %9.2f\n", mean(own_us) / mean(other_us));
	(void)fflush(stdout);
	for (uint32_t i = 0; i < GROUPS; i++) {
		round__close(&recorded[i]);
		round__close(&plain[i]);
	}
}

int main(int argc, char **argv)
{
	const char *mode = argc == 2 ? argv[1] : "";
	bool traced = strcmp(mode, "traced") == 0;

	if (!traced && strcmp(mode, "nccl-ep") != 0) {
		(void)fputs(usage, stderr);
		return 2;
	}
	printf("Microseconds a round, mean of %u groups\n%-12s %6s %9s %9s %9s\n", GROUPS, "layout",
	       "tokens", traced ? "untraced" : "libepref", mode, traced ? "added" : "ratio");
	for (int expert_major = 1; expert_major >= 0; expert_major--) {
		measure(1, expert_major, traced);
		measure(ROUND_MAX_TOKENS, expert_major, traced);
	}
	return EXIT_SUCCESS;
}
