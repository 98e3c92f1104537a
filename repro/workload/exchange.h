/* The buffers of one handle, in the memory of the back end, and how received rows lie in them. */
#ifndef REPRO_WORKLOAD_EXCHANGE_H
#define REPRO_WORKLOAD_EXCHANGE_H

#include "repro/workload/pattern.h"

#define EXCHANGE_MAX_TOKEN_COUNTS 16U

enum zone_kind {
	ZONE_ONLY,	 /* one compact run of rows */
	ZONE_PER_SOURCE, /* a run for each sending rank */
	ZONE_PER_EXPERT, /* a run for each local expert */
};

/* Received rows are [zones, zone_rows, hidden]; each zone is valid up to its count. */
struct receive_layout {
	enum zone_kind zone_kind;
	uint32_t zones;
	uint32_t zone_rows;
	bool row_per_expert;  /* else a token arrives once on a rank */
	bool combine_weighs;  /* combine multiplies each row by its expert's weight */
	uint8_t count_bytes;  /* 4 or 8 */
	uint8_t id_bytes;     /* of the expert ids beside each row; 0: there are none */
	uint32_t first_count; /* the index of zone 0 in `counts` */
};

/* How many tokens each rank sends. */
struct token_counts {
	uint32_t given[EXCHANGE_MAX_TOKEN_COUNTS]; /* rank r has given[r % length] */
	uint32_t length;
	uint32_t seed; /* nonzero: a rank has anything from none to that many */
	uint32_t cap;  /* nonzero: no rank has more */
	uint32_t excess_rank;
	uint32_t excess_tokens; /* nonzero: what that rank has instead */
};

struct exchange {
	uint32_t rank;
	uint32_t ranks;
	uint32_t hidden;
	struct token_counts token_counts;
	struct routing routing;
	struct receive_layout layout;

	uint16_t *tokens;   /* dispatch's input: [tokens, hidden] */
	int64_t *experts;   /* [tokens, topk] */
	float *weights;	    /* [tokens, topk] */
	uint16_t *received; /* dispatch's output */
	void *counts;
	void *received_ids;	 /* [rows, topk] */
	float *received_weights; /* [rows, topk] */
	uint16_t *echoed;	 /* combine's input, shaped like `received` */
	uint16_t *combined;	 /* combine's output: [tokens, hidden] */
};

EPTRACE_INLINE uint32_t token_counts__of(const struct token_counts *counts, uint32_t rank)
{
	uint32_t most = counts->given[rank % counts->length];
	uint32_t draw = pattern__mix(counts->seed, rank);

	if (counts->excess_tokens && rank == counts->excess_rank)
		return counts->excess_tokens;
	if (counts->cap && most > counts->cap)
		most = counts->cap;
	if (!counts->seed)
		return most;
	/* The two ends are where libraries break, so each gets a quarter of the draws. */
	if (draw % 2)
		return draw & 2 ? most : 0;
	return draw / 2 % (most + 1);
}

EPTRACE_INLINE uint32_t exchange__tokens(const struct exchange *exchange)
{
	return token_counts__of(&exchange->token_counts, exchange->rank);
}

EPTRACE_INLINE uint32_t exchange__rows(const struct exchange *exchange)
{
	return exchange->layout.zones * exchange->layout.zone_rows;
}

#endif
