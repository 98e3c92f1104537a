/*
 * A tiny signalling library, instrumented by hand. Its ranks are threads; in a real one, exchange()
 * is a kernel, and calls the same probes.
 *
 *   cc instrumented.c $(pkg-config --cflags --libs eptrace) -pthread -o instrumented
 *   eptrace run --out dumps -- ./instrumented [--forget-clean]
 *   eptrace analyze dumps
 */
#include <eptrace/eptrace.h>

#include <pthread.h>
#include <sched.h>
#include <string.h>

enum { RANKS = 2, BANKS = 2, CALLS = 6, TOKENS = 8, LONG_WAIT_NS = 1000000 };

/* A rank polls one slot for each peer, in a bank that alternates from call to call. */
static uint32_t slots[RANKS][BANKS][RANKS];
static bool forget_clean;

static void await(const struct eptrace_probe *probe, struct eptrace_frame frame, uint32_t *slot,
		  uint16_t peer, uint8_t kind)
{
	struct eptrace_signal signal = { (uintptr_t)slot, 0, peer, EPTRACE_HAS_PEER };
	uint64_t since = eptrace_now();

	while (!(signal.value = __atomic_load_n(slot, __ATOMIC_ACQUIRE))) {
		if (!(signal.flags & EPTRACE_WAITED) && eptrace_now() - since > LONG_WAIT_NS) {
			eptrace_probe__waiting(probe, frame, peer, eptrace_now(), signal);
			signal.flags |= EPTRACE_WAITED;
		}
		sched_yield();
	}
	eptrace_probe__got(probe, frame, peer, kind, eptrace_now(), signal);
}

static void exchange(const struct eptrace_probe *probe, enum eptrace_op op, int rank, int bank)
{
	struct eptrace_frame frame = eptrace_probe__enter(probe, 0, 1);
	uint32_t *next_bank = slots[rank][1 - bank];
	bool dispatch = op == EPTRACE_DISPATCH;

	eptrace_probe__start(probe, frame, op, eptrace_now(), (uintptr_t)slots[rank][bank]);
	if (!forget_clean) {
		memset(next_bank, 0, sizeof(slots[0][0]));
		eptrace_probe__cleaned(frame, eptrace_now(), (uintptr_t)next_bank, RANKS);
	}
	for (int peer = 0; peer < RANKS; peer++) {
		uint32_t *slot = &slots[peer][bank][rank];
		struct eptrace_signal signal = { (uintptr_t)slot, dispatch ? TOKENS + 1 : 1, peer,
						 EPTRACE_HAS_PEER };
		/* Read the time, signal, and only then record. */
		uint64_t now = eptrace_now();

		__atomic_store_n(slot, signal.value, __ATOMIC_RELEASE);
		eptrace_probe__sent(frame, peer, dispatch ? EPTRACE_CNT_SENT : EPTRACE_FLAG_SENT,
				    now, signal);
	}
	for (int peer = 0; peer < RANKS; peer++)
		await(probe, frame, &slots[rank][bank][peer], peer,
		      dispatch ? EPTRACE_CNT_GOT : EPTRACE_FLAG_GOT);
	eptrace_probe__end(probe, frame, op, eptrace_now());
}

static struct eptrace_ring *create_group(int rank)
{
	const struct eptrace_ring_opts opts = {
		.size = sizeof(opts),
		.library = "example",
		.group_id = 1,
		.rank = rank,
		.rank_count = RANKS,
		.lanes = RANKS,
		.writer = EPTRACE_WRITER_CPU,
	};
	const struct eptrace_region region = {
		.base = (uintptr_t)slots,
		.owner_stride = sizeof(slots[0]),
		.bank_stride = sizeof(slots[0][0]),
		.owner_count = RANKS,
		.bank_count = BANKS,
		.slot_count = RANKS,
		.slot_bytes = sizeof(slots[0][0][0]),
		.count_mask = UINT32_MAX,
		.source = { [EPTRACE_DISPATCH] = { 1, RANKS }, [EPTRACE_COMBINE] = { 1, RANKS } },
	};
	/* NULL when the process is not traced. Nothing needs to check for that. */
	struct eptrace_ring *ring = eptrace_ring__open(&opts);

	eptrace_ring__add_region(ring, &region);
	return ring;
}

static void *run_rank(void *argument)
{
	int rank = (int)(intptr_t)argument;
	struct eptrace_ring *ring = create_group(rank);
	uint32_t handle = eptrace_ring__add_handle(ring, &(struct eptrace_call){ .topk = 1 });

	for (int i = 0; i < CALLS; i++) {
		const struct eptrace_call call = { .op = i % 2 ? EPTRACE_COMBINE : EPTRACE_DISPATCH,
						   .phases = EPTRACE_BOTH_PHASES,
						   .tokens = TOKENS };
		const struct eptrace_launch launch = { .signal_bank =
							       (uintptr_t)slots[rank][i % BANKS],
						       .blocks = 1 };
		struct eptrace_probe probe = eptrace_ring__call(ring, handle, &call, 0);

		eptrace_ring__launch(ring, &launch, 0);
		exchange(&probe, call.op, rank, i % BANKS);
	}
	eptrace_ring__close(ring);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t peer;

	forget_clean = argc > 1 && strcmp(argv[1], "--forget-clean") == 0;
	if (pthread_create(&peer, NULL, run_rank, (void *)1) != 0)
		return 1;
	run_rank(NULL);
	return pthread_join(peer, NULL);
}
