/*
 * What every token holds and where it goes, as pure functions, so that any rank can tell what any
 * row should be without asking its sender.
 *
 * Values are whole numbers up to 7 and weights are 1 or 1/2, so every partial sum is exact in bf16.
 * Results are compared bit for bit, wherever a library rounds.
 */
#ifndef REPRO_WORKLOAD_PATTERN_H
#define REPRO_WORKLOAD_PATTERN_H

#include <eptrace/format.h>

#include <stdbool.h>
#include <string.h>

/* A row begins with its token's number and rank, two bits an element. */
#define PATTERN_LABEL_DIGITS 16U
#define PATTERN_MIN_HIDDEN (2 * PATTERN_LABEL_DIGITS)
#define PATTERN_TOKEN_BITS 20U
#define PATTERN_NO_EXPERT (-1)

/* One routing decision of all ranks. */
struct routing {
	uint32_t seed;
	uint32_t experts;
	uint32_t local_experts;
	uint32_t topk;
	bool gaps; /* some choices name no expert */
	/* If set, every token's first choice is on `focus`, or for that rank's own, on `away`. */
	bool focused;
	uint32_t focus;
	uint32_t away;
};

EPTRACE_INLINE uint32_t pattern__mix(uint32_t seed, uint32_t word)
{
	uint32_t mixed = (seed ^ word * 0x9e3779b1U) + 0x7f4a7c15U;

	mixed = (mixed ^ mixed >> 16) * 0x7feb352dU;
	mixed = (mixed ^ mixed >> 15) * 0x846ca68bU;
	return mixed ^ mixed >> 16;
}

EPTRACE_INLINE uint32_t pattern__label(uint32_t rank, uint32_t token)
{
	return rank << PATTERN_TOKEN_BITS | token;
}

/* `stamp` differs from call to call. */
EPTRACE_INLINE uint32_t pattern__value(uint32_t stamp, uint32_t label, uint32_t column)
{
	uint32_t word = column / PATTERN_LABEL_DIGITS;
	uint32_t digits = word ? pattern__mix(pattern__mix(stamp, label), word) : label;

	return digits >> column % PATTERN_LABEL_DIGITS * 2 & 3;
}

/* What a rank's experts add to each element that they echo: never the same in nearby calls. */
EPTRACE_INLINE uint32_t pattern__echo_offset(uint32_t call, uint32_t rank)
{
	return (call + rank) % 5;
}

/* A token's choices are distinct. */
EPTRACE_INLINE int32_t routing__expert(const struct routing *routing, uint32_t label, uint32_t k)
{
	uint32_t draw = pattern__mix(routing->seed, label);
	uint32_t stride = 1 + (draw >> 16) % (routing->experts / routing->topk);
	uint32_t first = draw % routing->experts;

	if (routing->focused) {
		uint32_t rank = label >> PATTERN_TOKEN_BITS == routing->focus ? routing->away
									      : routing->focus;

		first = rank * routing->local_experts + first % routing->local_experts;
	}
	if (routing->gaps && k >= routing->focused && pattern__mix(draw, k) % 8 == 0)
		return PATTERN_NO_EXPERT;
	return (int32_t)((first + k * stride) % routing->experts);
}

EPTRACE_INLINE float routing__weight(const struct routing *routing, uint32_t label, uint32_t k)
{
	/* Past 18 choices, halves would make sums that bf16 cannot hold. */
	return routing->topk <= 18 && pattern__mix(~routing->seed + k, label) % 2 ? 0.5F : 1;
}

/* Returns the expert's number on `rank`, or PATTERN_NO_EXPERT if it is not there. */
EPTRACE_INLINE int32_t routing__local_expert(const struct routing *routing, uint32_t label,
					     uint32_t k, uint32_t rank)
{
	int32_t expert = routing__expert(routing, label, k);

	if (expert == PATTERN_NO_EXPERT || (uint32_t)expert / routing->local_experts != rank)
		return PATTERN_NO_EXPERT;
	return (int32_t)((uint32_t)expert % routing->local_experts);
}

/* Whether choice `k` is the first to name `rank`. */
EPTRACE_INLINE bool routing__first_on_rank(const struct routing *routing, uint32_t label,
					   uint32_t k, uint32_t rank)
{
	uint32_t first = 0;

	while (first <= k &&
	       routing__local_expert(routing, label, first, rank) == PATTERN_NO_EXPERT)
		first++;
	return first == k;
}

EPTRACE_INLINE uint32_t float_bits(float value)
{
	uint32_t bits;

	memcpy(&bits, &value, sizeof(bits));
	return bits;
}

EPTRACE_INLINE uint16_t bf16_from(float exact_value)
{
	return (uint16_t)(float_bits(exact_value) >> 16);
}

EPTRACE_INLINE float bf16_value(uint16_t word)
{
	uint32_t bits = (uint32_t)word << 16;
	float value;

	memcpy(&value, &bits, sizeof(value));
	return value;
}

#endif
