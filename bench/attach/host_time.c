/*
 * For each byte of input, prints the host time of one NCCL EP call in nanoseconds: one rank, low
 * latency, one token. A batch never fills the stream, and the wait after it is not counted.
 */
#include "bench/rounds/nccl_ep_rounds.h"
#include "tracer/ring/cuda_driver.h"

#include <eptrace/probe.h>

#include <err.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROUNDS = 50, BATCHES = 3 };

/* The same for every process of a measurement. Threads that have been started stay free. */
static void take_last_cpu(void)
{
	cpu_set_t cpus;
	int last = CPU_SETSIZE - 1;

	if (sched_getaffinity(0, sizeof(cpus), &cpus))
		return;
	while (!CPU_ISSET(last, &cpus))
		last--;
	CPU_ZERO(&cpus);
	CPU_SET(last, &cpus);
	sched_setaffinity(0, sizeof(cpus), &cpus);
}

static struct round_graph *sample_on_request(const struct workload *workload,
					     void (*enqueue)(void *context), void *context)
{
	while (getchar() != EOF) {
		uint64_t elapsed_ns = 0;

		/* The last one counts: the others win the caches back from the process before. */
		for (int batch = 0; batch < BATCHES; batch++) {
			uint64_t start = eptrace_now();

			for (int round = 0; round < ROUNDS; round++)
				enqueue(context);
			elapsed_ns = eptrace_now() - start;
			if (cuda_driver__load()->cuStreamSynchronize(workload->stream))
				errx(EXIT_FAILURE, "a round failed");
		}
		printf("%.0f\n", (double)elapsed_ns / (2 * ROUNDS));
		fflush(stdout);
		take_last_cpu();
	}
	return NULL;
}

int main(void)
{
	struct workload workload = workload__create(1, true);

	nccl_ep_rounds__use(&workload, sample_on_request);
	return EXIT_SUCCESS;
}
