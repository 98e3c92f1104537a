/*
 * The work between two calls: fill tokens, echo them, check results. The CPU and the GPU compile
 * the same steps and run them in stream order, so the host never has to wait between calls, and a
 * replayed graph gets new token values too.
 *
 * A step has independent items, mostly rows. `lanes` threads share the columns of an item.
 */
#ifndef REPRO_WORKLOAD_STEP_H
#define REPRO_WORKLOAD_STEP_H

#include "repro/workload/exchange.h"

#include <eptrace/ordering.h>

#define OUTCOME_CAPACITY 1024U

enum step_kind {
	STEP_ROUTE,
	STEP_BEGIN_DISPATCH,
	STEP_FILL,
	STEP_CHECK_DISPATCH,
	STEP_BEGIN_COMBINE,
	STEP_ECHO,
	STEP_CHECK_COMBINE,
	STEP_PUBLISH,
};

/* What the steps of one handle remember. Zero at first. */
struct step_memory {
	uint32_t dispatch_stamp;
	uint32_t combine_call;
	struct eptrace_output_check tally;
	uint64_t balance; /* rows that arrived less rows that should have, each as a hash */
};

/* In host memory, where it outlives a fault of the GPU. */
struct outcomes {
	uint64_t published;
	struct eptrace_output_check ring[OUTCOME_CAPACITY];
};

struct step {
	enum step_kind kind;
	uint32_t seed;
	struct exchange exchange;
	struct step_memory *memory;
	uint32_t *calls_begun; /* by the group */
	struct outcomes *outcomes;
};

struct lanes {
	uint32_t first;
	uint32_t count;
};

EPTRACE_INLINE uint32_t step__items(const struct step *step)
{
	const struct exchange *exchange = &step->exchange;

	switch (step->kind) {
	case STEP_ROUTE:
	case STEP_FILL:
	case STEP_CHECK_COMBINE:
		return exchange__tokens(exchange);
	case STEP_CHECK_DISPATCH:
		return exchange__rows(exchange) + exchange->ranks;
	case STEP_ECHO:
		return exchange__rows(exchange);
	default:
		return 1;
	}
}

EPTRACE_INLINE int64_t load_integer(const void *array, uint32_t bytes, size_t index)
{
	return bytes == sizeof(int64_t) ? ((const int64_t *)array)[index]
					: ((const int32_t *)array)[index];
}

EPTRACE_INLINE bool exchange__has_row(const struct exchange *exchange, uint32_t row)
{
	const struct receive_layout *layout = &exchange->layout;

	return row % layout->zone_rows <
	       load_integer(exchange->counts, layout->count_bytes,
			    layout->first_count + row / layout->zone_rows);
}

EPTRACE_INLINE void step__route(const struct exchange *exchange, uint32_t token, struct lanes lanes)
{
	const struct routing *routing = &exchange->routing;
	uint32_t label = pattern__label(exchange->rank, token);

	for (uint32_t k = lanes.first; k < routing->topk; k += lanes.count) {
		exchange->experts[token * routing->topk + k] = routing__expert(routing, label, k);
		exchange->weights[token * routing->topk + k] = routing__weight(routing, label, k);
	}
}

EPTRACE_INLINE void step__fill(const struct step *step, uint32_t token, struct lanes lanes)
{
	const struct exchange *exchange = &step->exchange;
	uint16_t *row = exchange->tokens + (size_t)token * exchange->hidden;
	uint32_t label = pattern__label(exchange->rank, token);
	uint32_t stamp = step->memory->dispatch_stamp;

	for (uint32_t column = lanes.first; column < exchange->hidden; column += lanes.count)
		row[column] = bf16_from((float)pattern__value(stamp, label, column));
}

EPTRACE_INLINE void step__echo(const struct step *step, uint32_t row, struct lanes lanes)
{
	const struct exchange *exchange = &step->exchange;
	float offset = (float)pattern__echo_offset(step->memory->combine_call, exchange->rank);
	size_t start = (size_t)row * exchange->hidden;

	if (!exchange__has_row(exchange, row))
		return;
	for (size_t at = start + lanes.first; at < start + exchange->hidden; at += lanes.count)
		exchange->echoed[at] = bf16_from(bf16_value(exchange->received[at]) + offset);
}

/* Counts the elements of `row` that are not scale * (the token's value) + offset. */
EPTRACE_INLINE void step__compare(const struct step *step, const uint16_t *row, uint32_t label,
				  float scale, float offset, struct lanes lanes)
{
	uint32_t hidden = step->exchange.hidden;
	uint32_t stamp = step->memory->dispatch_stamp;
	uint32_t wrong = 0;

	for (uint32_t column = lanes.first; column < hidden; column += lanes.count) {
		float value = (float)pattern__value(stamp, label, column);

		wrong += row[column] != bf16_from(scale * value + offset);
	}
	if (wrong)
		eptrace_fetch_add(&step->memory->tally.wrong, wrong);
	if (lanes.first == 0)
		eptrace_fetch_add(&step->memory->tally.elements, hidden);
}

EPTRACE_INLINE uint32_t row_label(const uint16_t *row)
{
	uint32_t label = 0;

	for (uint32_t digit = 0; digit < PATTERN_LABEL_DIGITS; digit++) {
		float value = bf16_value(row[digit]);

		label |= (value >= 0 && value < 4 ? (uint32_t)value : 0) << digit * 2;
	}
	return label;
}

EPTRACE_INLINE uint32_t choice_hash(uint32_t label, int64_t local_expert, float weight)
{
	return pattern__mix(pattern__mix(label, (uint32_t)local_expert), float_bits(weight));
}

/* Libraries order rows as they like, so each row is checked against the label that it carries. */
EPTRACE_INLINE void step__check_row(const struct step *step, uint32_t index, struct lanes lanes)
{
	const struct exchange *exchange = &step->exchange;
	const struct receive_layout *layout = &exchange->layout;
	const uint16_t *row = exchange->received + (size_t)index * exchange->hidden;

	if (!exchange__has_row(exchange, index))
		return;

	uint32_t label = row_label(row);

	step__compare(step, row, label, 1, 0, lanes);
	if (lanes.first)
		return;

	uint64_t hash = pattern__mix(index / layout->zone_rows, label);

	for (uint32_t k = 0; layout->id_bytes && k < exchange->routing.topk; k++) {
		size_t at = (size_t)index * exchange->routing.topk + k;
		int64_t expert = load_integer(exchange->received_ids, layout->id_bytes, at);

		if (expert != PATTERN_NO_EXPERT)
			hash += choice_hash(label, expert, exchange->received_weights[at]);
	}
	eptrace_fetch_add(&step->memory->balance, hash);
}

/* What step__check_row() adds up for the rows of one token, if they all arrive as they should. */
EPTRACE_INLINE uint64_t exchange__owed(const struct exchange *exchange, uint32_t source,
				       uint32_t token)
{
	const struct receive_layout *layout = &exchange->layout;
	const struct routing *routing = &exchange->routing;
	uint32_t label = pattern__label(source, token);
	uint64_t hash = 0;
	bool first = true;

	for (uint32_t k = 0; k < routing->topk; k++) {
		int32_t expert = routing__local_expert(routing, label, k, exchange->rank);
		uint32_t zone = layout->zone_kind == ZONE_PER_SOURCE ? source : 0;

		if (expert == PATTERN_NO_EXPERT)
			continue;
		if (layout->zone_kind == ZONE_PER_EXPERT)
			zone = (uint32_t)expert;
		if (first || layout->row_per_expert)
			hash += pattern__mix(zone, label);
		if (layout->id_bytes)
			hash += choice_hash(label, expert, routing__weight(routing, label, k));
		first = false;
	}
	return hash;
}

EPTRACE_INLINE void step__check_source(const struct step *step, uint32_t source, struct lanes lanes)
{
	uint32_t tokens = token_counts__of(&step->exchange.token_counts, source);
	uint64_t owed = 0;

	for (uint32_t token = lanes.first; token < tokens; token += lanes.count)
		owed += exchange__owed(&step->exchange, source, token);
	if (owed)
		eptrace_fetch_add(&step->memory->balance, 0 - owed);
}

EPTRACE_INLINE void step__check_token(const struct step *step, uint32_t token, struct lanes lanes)
{
	const struct exchange *exchange = &step->exchange;
	const struct routing *routing = &exchange->routing;
	uint32_t label = pattern__label(exchange->rank, token);
	float scale = 0;
	float offset = 0;

	for (uint32_t k = 0; k < routing->topk; k++) {
		int32_t expert = routing__expert(routing, label, k);
		uint32_t rank = (uint32_t)expert / routing->local_experts;
		float weight =
			exchange->layout.combine_weighs ? routing__weight(routing, label, k) : 1;

		if (expert == PATTERN_NO_EXPERT)
			continue;
		if (exchange->layout.row_per_expert ||
		    routing__first_on_rank(routing, label, k, rank)) {
			scale += weight;
			offset += weight *
				  (float)pattern__echo_offset(step->memory->combine_call, rank);
		}
	}
	step__compare(step, exchange->combined + (size_t)token * exchange->hidden, label, scale,
		      offset, lanes);
}

EPTRACE_INLINE void step__publish(const struct step *step)
{
	struct step_memory *memory = step->memory;
	uint64_t published = eptrace_load(&step->outcomes->published);

	/* Rows that are missing, doubled or mislabelled count as one row of wrong elements. */
	if (memory->balance && !memory->tally.wrong) {
		memory->tally.wrong = step->exchange.hidden;
		memory->tally.elements += step->exchange.hidden;
	}
	step->outcomes->ring[published % OUTCOME_CAPACITY] = memory->tally;
	/* The host must not see the count before the outcome. */
	eptrace_fence();
	eptrace_store(&step->outcomes->published, published + 1);
	memory->tally.elements = memory->tally.wrong = memory->balance = 0;
}

EPTRACE_INLINE void step__run_item(const struct step *step, uint32_t item, struct lanes lanes)
{
	uint32_t rows = exchange__rows(&step->exchange);

	switch (step->kind) {
	case STEP_ROUTE:
		step__route(&step->exchange, item, lanes);
		break;
	case STEP_BEGIN_DISPATCH:
		if (lanes.first == 0)
			step->memory->dispatch_stamp =
				pattern__mix(step->seed, ++*step->calls_begun);
		break;
	case STEP_FILL:
		step__fill(step, item, lanes);
		break;
	case STEP_CHECK_DISPATCH:
		if (item < rows)
			step__check_row(step, item, lanes);
		else
			step__check_source(step, item - rows, lanes);
		break;
	case STEP_BEGIN_COMBINE:
		if (lanes.first == 0)
			step->memory->combine_call = ++*step->calls_begun;
		break;
	case STEP_ECHO:
		step__echo(step, item, lanes);
		break;
	case STEP_CHECK_COMBINE:
		step__check_token(step, item, lanes);
		break;
	case STEP_PUBLISH:
		if (lanes.first == 0)
			step__publish(step);
		break;
	}
}

#endif
