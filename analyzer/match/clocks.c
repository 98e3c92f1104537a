#include "analyzer/match/clocks.h"

#include <math.h>

/* Some GPUs advance their timer once a microsecond, and a comparison takes two readings of each. */
#define TICKS_NS 2048.0
#define UNBOUNDED INFINITY

enum { MAX_WITNESSES = 8 };

struct sample {
	uint64_t sent_ns;
	uint64_t got_ns;
};

/* The signals that say the most about one direction between two ranks. */
struct channel {
	struct sample quickest;
	struct sample recent[2];
};

struct clocks {
	uint32_t ranks;
	struct channel channels[];
};

struct clocks *clocks__new(uint32_t ranks)
{
	struct clocks *clocks =
		calloc(1, sizeof(*clocks) + (size_t)ranks * ranks * sizeof(struct channel));

	if (clocks)
		clocks->ranks = ranks;
	return clocks;
}

void clocks__free(struct clocks *clocks)
{
	free(clocks);
}

static size_t channel_index(const struct clocks *clocks, uint32_t sender, uint32_t receiver)
{
	return (size_t)receiver * clocks->ranks + sender;
}

static double elapsed(uint64_t from_ns, uint64_t to_ns)
{
	return (double)clocks__elapsed(from_ns, to_ns);
}

void clocks__note_signal(struct clocks *clocks, uint64_t call, struct moment sent,
			 struct moment got)
{
	struct channel *channel = &clocks->channels[channel_index(clocks, sent.rank, got.rank)];
	struct sample sample = { sent.time_ns, got.time_ns };
	double age = elapsed(channel->quickest.got_ns, got.time_ns);
	double slower_by = age - elapsed(channel->quickest.sent_ns, sent.time_ns);

	if (!channel->quickest.got_ns || slower_by <= fabs(age) * MAX_DRIFT)
		channel->quickest = sample;
	channel->recent[call % 2] = sample;
}

/* By how much `first` may at most come after `second`; below zero, it came before. */
static double latest_by(const struct sample *sample, uint64_t first_ns, uint64_t second_ns)
{
	if (!sample->got_ns)
		return UNBOUNDED;

	double after_sent = elapsed(sample->sent_ns, first_ns);
	double before_got = elapsed(second_ns, sample->got_ns);

	/* Before the signal was sent, and after it was read: no clock needs to be trusted. */
	if (after_sent <= 0 && before_got <= 0)
		return fmin(after_sent, before_got) / 2 - 1;
	return after_sent + before_got + fmax(fabs(after_sent), fabs(before_got)) * MAX_DRIFT +
	       TICKS_NS;
}

static double latest(const struct clocks *clocks, struct moment first, struct moment second)
{
	const struct channel *channel =
		&clocks->channels[channel_index(clocks, first.rank, second.rank)];
	double bound = latest_by(&channel->quickest, first.time_ns, second.time_ns);

	for (size_t i = 0; i < LENGTH_OF(channel->recent); i++)
		bound = fmin(bound, latest_by(&channel->recent[i], first.time_ns, second.time_ns));
	return bound;
}

static bool witness_proves(const struct clocks *clocks, struct moment first, uint32_t witness,
			   struct moment second)
{
	struct moment then = {
		witness,
		clocks->channels[channel_index(clocks, first.rank, witness)].quickest.got_ns
	};
	double later = latest(clocks, first, then);

	if (fabs(later) > 1e18)
		return false;
	then.time_ns += (uint64_t)(int64_t)ceil(later);
	return latest(clocks, then, second) < 0;
}

bool clocks__prove_order(const struct clocks *clocks, struct moment first, struct moment second)
{
	if (first.rank == second.rank)
		return clocks__elapsed(first.time_ns, second.time_ns) > 0;

	double bound = latest(clocks, first, second);

	if (bound != UNBOUNDED)
		return bound < 0;
	for (uint32_t witness = 0; witness < clocks->ranks && witness < MAX_WITNESSES; witness++) {
		if (witness != first.rank && witness != second.rank &&
		    witness_proves(clocks, first, witness, second))
			return true;
	}
	return false;
}

bool clocks__allow_signal(const struct clocks *clocks, struct moment sent, struct moment got)
{
	const struct sample *quickest =
		&clocks->channels[channel_index(clocks, sent.rank, got.rank)].quickest;

	if (quickest->got_ns && clocks__elapsed(quickest->got_ns, got.time_ns) >=
					clocks__elapsed(quickest->sent_ns, sent.time_ns))
		return true;
	return !clocks__prove_order(clocks, got, sent);
}

/* How far the receiver's clock can be ahead of the sender's. */
static double most_ahead(const struct clocks *clocks, uint32_t sender, uint32_t receiver)
{
	const struct sample *sample =
		&clocks->channels[channel_index(clocks, sender, receiver)].quickest;

	return sample->got_ns ? elapsed(sample->sent_ns, sample->got_ns) : UNBOUNDED;
}

/* Clocks that may agree are taken to agree. */
static bool estimate_from(const struct clocks *clocks, struct history *ranks, uint32_t known,
			  uint32_t rank)
{
	double base = (double)ranks[known].device_offset_ns;
	double high = base + most_ahead(clocks, known, rank);
	double low = base - most_ahead(clocks, rank, known);

	if (fabs(high) > 1e18 || fabs(low) > 1e18)
		return false;

	double offset = low <= 0 && high >= 0 ? 0 : (low + high) / 2;

	ranks[rank].device_offset_ns = (int64_t)offset;
	ranks[rank].clock_error_ns =
		(int64_t)fmin(1e18, (double)ranks[known].clock_error_ns +
					    fmax(fabs(high - offset), fabs(offset - low)));
	return true;
}

void clocks__estimate_offsets(const struct clocks *clocks, struct incident *incident)
{
	struct history *ranks = incident->ranks.items;
	uint32_t reference = 0;

	for (uint32_t rank = 1; rank < clocks->ranks; rank++) {
		if (ranks[rank].frames.count > ranks[reference].frames.count + 1 ||
		    (!ranks[reference].probed && ranks[rank].probed))
			reference = rank;
	}
	if (!ranks[reference].probed)
		return;
	ranks[reference].clock_error_ns = 0;
	for (uint32_t rank = 0; rank < clocks->ranks; rank++) {
		if (rank != reference)
			estimate_from(clocks, ranks, reference, rank);
	}
	for (uint32_t rank = 0; rank < clocks->ranks; rank++) {
		for (uint32_t known = 0; ranks[rank].clock_error_ns < 0 && known < clocks->ranks;
		     known++) {
			if (ranks[known].clock_error_ns >= 0)
				estimate_from(clocks, ranks, known, rank);
		}
	}
}
