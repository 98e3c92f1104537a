/* The CPU time of eptrace_ring__call() and __launch(), beside the two clock readings in them. */
#include <eptrace/eptrace.h>

#include <float.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

enum { CALLS = 200000, ROUNDS = 25 };

static void read_clock_twice(struct eptrace_ring *ring)
{
	(void)ring;
	eptrace_now();
	eptrace_now();
}

static void record_call(struct eptrace_ring *ring)
{
	static const struct eptrace_call call = { .phases = EPTRACE_BOTH_PHASES, .tokens = 128 };
	static const struct eptrace_launch launch = { .blocks = 132 };

	eptrace_ring__call(ring, 1, &call, 0);
	eptrace_ring__launch(ring, &launch, 0);
}

static double time_ns(void (*work)(struct eptrace_ring *ring), struct eptrace_ring *ring)
{
	clock_t start = clock();

	for (int i = 0; i < CALLS; i++)
		work(ring);
	return (double)(clock() - start) * 1e9 / CLOCKS_PER_SEC / CALLS;
}

int main(void)
{
	struct eptrace_ring *ring = eptrace_ring__open(
		&(struct eptrace_ring_opts){ .size = sizeof(struct eptrace_ring_opts),
					     .library = "bench",
					     .rank_count = 1,
					     .writer = EPTRACE_WRITER_NONE });
	double clock_ns = DBL_MAX;
	double call_ns = DBL_MAX;

	if (!ring) {
		fputs("host-cost: run this under 'eptrace run'\n", stderr);
		return EXIT_FAILURE;
	}
	for (int round = 0; round < ROUNDS; round++) {
		double clocks = time_ns(read_clock_twice, ring);
		double calls = time_ns(record_call, ring);

		clock_ns = MIN(clock_ns, clocks);
		call_ns = MIN(call_ns, calls);
	}
	eptrace_ring__close(ring);
	printf("call + launch: %.0f ns, %.1f times two clock readings (%.0f ns); best of %d\n",
	       call_ns, call_ns / clock_ns, clock_ns, ROUNDS);
	return 0;
}
