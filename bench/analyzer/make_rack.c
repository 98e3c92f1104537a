/* Writes the dumps of a large job, rank by rank. In its last call, all wait for a late rank. */
#include "cli/arguments.h"
#include "tracer/ring/offline.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

enum { CALL_NS = 40000, TIMEOUT_NS = 2000000000, LATE_RANK = 1, RECORDS_BESIDE_SIGNALS = 5 };

struct rank {
	struct eptrace_ring *ring;
	uint32_t rank;
	uint32_t count;
	uint64_t clock_ns;
	bool probed;
};

static uint64_t slot_address(const struct rank *rank, uint32_t owner, uint32_t bank, uint32_t slot)
{
	return 0x7f0000000000 + ((uint64_t)owner << 32) +
	       sizeof(uint32_t) * (bank * rank->count + slot);
}

static uint32_t word_of(uint64_t call, uint32_t sender, uint32_t receiver)
{
	return call % 2 ? 0U - (uint32_t)(1 + (call * 7 + sender * 3 + receiver) % 8) : 1;
}

static void signal_peers(const struct rank *rank, const struct eptrace_probe *probe,
			 struct eptrace_frame frame, bool times_out)
{
	const uint32_t bank = (frame.call - 1) % 2;
	const bool dispatch = frame.call % 2;

	for (uint32_t peer = 0; peer < rank->count; peer++) {
		struct eptrace_signal out = { slot_address(rank, peer, bank, rank->rank),
					      word_of(frame.call, rank->rank, peer), peer,
					      EPTRACE_HAS_PEER };
		struct eptrace_signal in = { slot_address(rank, rank->rank, bank, peer),
					     word_of(frame.call, peer, rank->rank), peer,
					     EPTRACE_HAS_PEER };

		eptrace_probe__sent(frame, peer, dispatch ? EPTRACE_CNT_SENT : EPTRACE_FLAG_SENT,
				    rank->clock_ns + 3000 + peer, out);
		if (times_out && peer == LATE_RANK) {
			in.value = 0;
			eptrace_probe__keep(probe, frame, EPTRACE_TIMEOUT,
					    rank->clock_ns + TIMEOUT_NS, in);
		} else {
			eptrace_probe__got(
				probe, frame, peer, dispatch ? EPTRACE_CNT_GOT : EPTRACE_FLAG_GOT,
				rank->clock_ns + 9000 + (frame.call * 131 + peer * 17) % 5000, in);
		}
	}
}

static void make_call(struct rank *rank, uint64_t number, bool times_out)
{
	const uint32_t bank = (number - 1) % 2;
	const struct eptrace_call call = {
		.op = bank, .phases = EPTRACE_BOTH_PHASES, .tokens = 128, .hidden = 2048, .topk = 8
	};
	const struct eptrace_launch launch = {
		.signal_bank = slot_address(rank, rank->rank, bank, 0),
		.cleaned_bank = slot_address(rank, rank->rank, !bank, 0),
		.receive = { slot_address(rank, rank->rank, 0, 0) + (1 + bank) * (1 << 24),
			     1 << 24 },
	};
	struct eptrace_probe probe = eptrace_ring__call(rank->ring, 1, &call, 0);

	eptrace_ring__launch(rank->ring, &launch, 0);
	if (rank->probed) {
		struct eptrace_frame frame = eptrace_probe__enter(&probe, 0, 1);

		eptrace_probe__start(&probe, frame, call.op, rank->clock_ns + 1000,
				     launch.signal_bank);
		eptrace_probe__cleaned(frame, rank->clock_ns + 2000, launch.cleaned_bank,
				       rank->count);
		signal_peers(rank, &probe, frame, times_out);
		if (!times_out)
			eptrace_probe__end(&probe, frame, call.op, rank->clock_ns + 20000);
	} else if (!times_out) {
		eptrace_ring__ended(rank->ring, number);
	}
	rank->clock_ns += CALL_NS;
}

static void describe(const struct rank *rank)
{
	eptrace_ring__set_fact(rank->ring, "layers",
			       rank->probed ? "api,launch,device" : "api,launch");
	eptrace_ring__set_fact(rank->ring, "limit.tokens", "128");
	eptrace_ring__add_handle(rank->ring, &(struct eptrace_call){ .topk = 8 });
	for (uint32_t owner = 0; owner < rank->count; owner++) {
		struct eptrace_region region = {
			.flags = EPTRACE_REGION_NEGATED,
			.base = slot_address(rank, owner, 0, 0),
			.bank_stride = sizeof(uint32_t) * rank->count,
			.first_owner = owner,
			.owner_count = 1,
			.bank_count = 2,
			.slot_count = rank->count,
			.slot_bytes = sizeof(uint32_t),
			.count_mask = UINT32_MAX,
		};

		eptrace_ring__add_region(rank->ring, &region);
	}
}

static int write_rank(struct rank *rank, uint64_t events, const char *folder)
{
	const uint32_t per_call = rank->probed ? 2 * rank->count + RECORDS_BESIDE_SIGNALS : 2;
	const uint32_t calls = (events + per_call - 1) / per_call;
	const struct eptrace_ring_opts ring_opts = {
		sizeof(ring_opts),
		"rack",
		1,
		rank->rank,
		rank->count,
		rank->count,
		.writer = rank->probed ? EPTRACE_WRITER_CPU : EPTRACE_WRITER_NONE,
	};
	struct offline_opts opts = { .run_id = 1,
				     .ring_id = rank->rank + 1,
				     .frame_count = 1,
				     .host_events = 2 * calls + 2,
				     .clock_ns = &rank->clock_ns };

	while (rank->probed && opts.frame_count < calls)
		opts.frame_count *= 2;
	rank->ring = offline_ring__open(&ring_opts, &opts);
	if (!rank->ring)
		return -errno;
	describe(rank);
	for (uint64_t call = 1; call <= calls - (rank->rank == LATE_RANK); call++)
		make_call(rank, call, call == calls);

	struct eptrace_snapshot snapshot = { .time_ns = rank->clock_ns + TIMEOUT_NS,
					     .incident = 1,
					     .trigger = EPTRACE_ON_HANG,
					     .process_state = EPTRACE_PROCESS_ALIVE };
	int error = offline_ring__save(rank->ring, folder, &snapshot);

	eptrace_ring__close(rank->ring);
	return error;
}

int main(int argc, char **argv)
{
	uint64_t ranks, events;

	arguments__set_program("make-rack");
	if (argc != 5)
		return arguments__usage_error("takes FOLDER RANKS EVENTS-A-RANK device|host");

	int layer = arguments__choice("the layer", argv[4],
				      (const char *const[]){ "host", "device", NULL });

	if (layer < 0 || !arguments__integer("RANKS", argv[2], 2, EPTRACE_MAX_RANKS, &ranks) ||
	    !arguments__integer("EVENTS-A-RANK", argv[3], 1, 1 << 24, &events))
		return EXIT_USAGE;
	for (uint32_t i = 0; i < ranks; i++) {
		/* The clocks are up to a second apart. */
		struct rank rank = { .rank = i,
				     .count = ranks,
				     .clock_ns = 1800000000000000000 + i * 7919ULL % 1000 * 1000000,
				     .probed = layer };
		int error = write_rank(&rank, events, argv[1]);

		if (error) {
			fprintf(stderr, "make-rack: %s: %s\n", argv[1], strerror(-error));
			return 1;
		}
	}
	return 0;
}
