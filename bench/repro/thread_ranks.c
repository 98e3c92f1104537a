/*
 * Usage: thread-ranks TURNS [options of eptrace-repro]
 *
 * Runs the ranks as threads, whose kernels share a GPU side by side. Each turn plays the calls in a
 * new group that is not traced, and in one as given: under `eptrace run`, or with --kernels. Each
 * `;` ends a trial. Prints the number of trials, and of those with any wrong data.
 */
#include "cli/arguments.h"
#include "cli/repro/options.h"
#include "repro/rank/player.h"
#include "tests/unit/lib/thread_network.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

struct rank {
	const struct epref_network *network;
	struct player_score score;
	bool playing;
	uint64_t wrong_calls_before;
	uint64_t trials;
	uint64_t failed_trials;
};

/* Once a rank plays, it only gathers at a `;`, with all of its checks done. */
static int gather_and_count(void *context, const void *mine, void *all, size_t bytes)
{
	struct rank *rank = context;
	const struct epref_network *network = rank->network;
	bool failed[EPREF_MAX_RANKS];
	bool failed_here = rank->score.wrong_calls != rank->wrong_calls_before;

	if (rank->playing) {
		network->allgather(network->context, &failed_here, failed, sizeof(bool));
		rank->wrong_calls_before = rank->score.wrong_calls;
		rank->trials++;
		rank->failed_trials += memchr(failed, true, network->rank_count) != NULL;
	}
	return network->allgather(network->context, mine, all, bytes);
}

static int play(const struct epref_network *network, void *argument)
{
	struct player_setting setting = *(const struct player_setting *)argument;
	struct rank rank = { .network = network };
	struct epref_network counting = {
		.rank = network->rank,
		.rank_count = network->rank_count,
		.context = &rank,
		.allgather = gather_and_count,
	};
	struct player *player;

	setting.networks = &counting;
	rank.playing = player__open(&player, &setting, &rank.score) == 0;
	if (!rank.playing || player__play(player)) {
		fprintf(stderr, "rank %u: %s\n", network->rank, rank.score.failure.text);
		_Exit(1);
	}
	thread_network__meet(network);
	player__close(player);
	/* Standard output is left to kernels that trace with printf. */
	if (network->rank == 0)
		fprintf(stderr, "%s: trials %" PRIu64 " failed %" PRIu64 "\n",
			setting.untraced ? "untraced" : "as given", rank.trials,
			rank.failed_trials);
	return 0;
}

static int take_turns(const struct request *request, uint64_t turns)
{
	struct player_setting settings[] = {
		{ .plan = &request->plan, .tree = request->tree, .untraced = true },
		{ .plan = &request->plan, .tree = request->tree, .kernels = request->kernel_image },
	};
	struct epref_stream *keeps_context = NULL;

	if (request->plan.backend == BACKEND_CUDA)
		epref_stream__open(EPREF_CUDA, 0, &keeps_context);
	/* In the order ABBA, so that neither always follows the other. */
	for (uint64_t run = 0; run < 2 * turns; run++)
		thread_network__run(request->plan.ranks, play, &settings[(run + 1) / 2 % 2]);
	epref_stream__close(keeps_context);
	return 0;
}

int main(int argc, char **argv)
{
	struct request request;
	const struct plan *plan = &request.plan;
	int status = EXIT_USAGE;
	uint64_t turns;

	/* Loading a kernel lazily, or sharing a hardware queue, would wait for a spinning peer. */
	setenv("CUDA_MODULE_LOADING", "EAGER", true);
	setenv("CUDA_DEVICE_MAX_CONNECTIONS", "32", true);
	arguments__set_program("thread-ranks");
	if (!arguments__integer("TURNS", argc > 1 ? argv[1] : "", 1, UINT32_MAX, &turns))
		return EXIT_USAGE;
	if (repro_options__parse(&request, argc - 1, argv + 1) == ACTION_RUN &&
	    repro_options__resolve(&request)) {
		if (plan->groups == 1 && plan->transport == EPREF_DIRECT &&
		    plan->backend != BACKEND_SIM)
			status = take_turns(&request, turns);
		else
			fputs("thread-ranks: one group on the direct transport only\n", stderr);
	}
	repro_options__release(&request);
	return status;
}
