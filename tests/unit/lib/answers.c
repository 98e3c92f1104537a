/* The inputs of a test, and what <epref/epref.h> promises to make of them. */
#include "rig.h"

#include <stdlib.h>
#include <string.h>

#define UNTOUCHED_WORD (UNTOUCHED_BYTE * 0x01010101)

static uint32_t draw(uint32_t seed, uint32_t rank, uint32_t token, uint32_t index)
{
	uint64_t bits = ((seed * 1009ULL + rank) * 100003 + token) * 1000003 + index + 1;

	bits *= 0x9e3779b97f4a7c15ULL;
	return (uint32_t)((bits ^ bits >> 29) * 0xd6e8feb86659fd93ULL >> 33);
}

static uint16_t to_bf16(float exact)
{
	uint32_t bits;

	exact += 0.0F; /* a sum that starts from zero is never -0 */
	memcpy(&bits, &exact, sizeof(bits));
	return (uint16_t)(bits >> 16);
}

static float token_number(uint32_t seed, uint32_t rank, uint32_t token, uint32_t column)
{
	return (float)(draw(seed, rank, token, column) % 7) - 3;
}

uint16_t token_value(uint32_t seed, uint32_t rank, uint32_t token, uint32_t column)
{
	return to_bf16(token_number(seed, rank, token, column));
}

/* Steps that are too small to wrap around keep a token's experts distinct. */
int32_t chosen_expert(const struct rig *rig, uint32_t seed, uint32_t rank, uint32_t token,
		      uint32_t k)
{
	uint32_t experts = rig->config.experts;
	uint32_t step = 1 + draw(~seed, rank, token, 0) % (experts / rig->config.max_topk);

	if (draw(~seed, rank, token, k + 2) % 11 == 0)
		return -1;
	return (int32_t)((draw(~seed, rank, token, 1) % experts + k * (experts - step)) % experts);
}

float chosen_weight(uint32_t seed, uint32_t rank, uint32_t token, uint32_t k)
{
	return (float)(1 + draw(seed + 7, rank, token, k) % 2) / 4;
}

/* Host copies of a dispatch's outputs. */
struct received {
	const struct rig *rig;
	const struct batch *batch;
	uint16_t *rows;
	int32_t *counts;
	int64_t *offsets;
	void *ids;
	float *weights;
	int32_t *sources;
};

struct origin {
	uint32_t rank;
	uint32_t token;
};

static uint32_t local_experts(const struct rig *rig)
{
	return rig->config.experts / rig->trial->ranks;
}

static int32_t local_id(const struct received *got, struct origin origin, uint32_t k)
{
	const struct rig *rig = got->rig;
	int32_t expert = chosen_expert(rig, got->batch->seed, origin.rank, origin.token, k);

	if (expert < 0 || expert / local_experts(rig) != rig->network->rank)
		return -1;
	return (int32_t)(expert % local_experts(rig));
}

/* `expert` is a local one, or -1 for any. */
static bool is_due(const struct received *got, struct origin origin, int32_t expert)
{
	for (uint32_t k = 0; k < got->batch->topk; k++) {
		int32_t id = local_id(got, origin, k);

		if (id >= 0 && (expert < 0 || id == expert))
			return true;
	}
	return false;
}

static size_t choice_errors(const struct received *got, size_t at, int64_t id, float weight)
{
	const struct epref_config *config = &got->rig->config;
	bool wide = config->layout == EPREF_FLAT && !config->int32_ids;

	return ((wide ? ((int64_t *)got->ids)[at] : ((int32_t *)got->ids)[at]) != id) +
	       (got->weights[at] != weight);
}

static size_t flat_errors(const struct received *got, size_t row, struct origin origin)
{
	uint32_t topk = got->batch->topk, column = 0;
	size_t errors = 0;

	for (int32_t id = 0; id < (int32_t)local_experts(got->rig); id++) {
		for (uint32_t k = 0; k < topk; k++) {
			if (local_id(got, origin, k) == id)
				errors += choice_errors(got, row * topk + column++, id,
							chosen_weight(got->batch->seed, origin.rank,
								      origin.token, k));
		}
	}
	while (column < topk)
		errors += choice_errors(got, row * topk + column++, -1, 0);
	return errors;
}

static size_t row_errors(const struct received *got, size_t row, struct origin origin)
{
	const struct epref_config *config = &got->rig->config;
	uint32_t seed = got->batch->seed, topk = got->batch->topk;
	size_t errors = 0;

	for (uint32_t column = 0; column < config->hidden; column++)
		errors += got->rows[row * config->hidden + column] !=
			  token_value(seed, origin.rank, origin.token, column);
	if (config->layout == EPREF_EXPERT_MAJOR)
		return errors;
	if (config->layout == EPREF_FLAT)
		return errors + flat_errors(got, row, origin);
	for (uint32_t k = 0; k < topk; k++) {
		int32_t id = local_id(got, origin, k);
		bool keeps_weight = id >= 0 || config->layout == EPREF_RANK_MAJOR;

		errors += choice_errors(
			got, row * topk + k, id,
			keeps_weight ? chosen_weight(seed, origin.rank, origin.token, k) : 0);
	}
	return errors;
}

/* The rows of one expert, or of one source: each token that is due there must be there once. */
static size_t run_errors(const struct received *got, uint32_t run, size_t first, size_t capacity)
{
	const struct rig *rig = got->rig;
	bool by_expert = rig->config.layout == EPREF_EXPERT_MAJOR;
	size_t end = first + (size_t)got->counts[run], errors = 0, due = 0;

	if (got->counts[run] < 0 || (size_t)got->counts[run] > capacity)
		return 1;
	for (uint32_t rank = 0; rank < rig->trial->ranks; rank++) {
		uint32_t tokens = rig__tokens(rig, rank, got->batch->seed);

		for (uint32_t token = 0; (by_expert || rank == run) && token < tokens; token++) {
			struct origin origin = { rank, token };
			int32_t source = (int32_t)(rank * rig->config.max_tokens + token);
			size_t row = first;

			if (!is_due(got, origin, by_expert ? (int32_t)run : -1))
				continue;
			due++;
			while (row < end && got->sources[row] != source)
				row++;
			errors += row < end ? row_errors(got, row, origin) : 1;
		}
	}
	return errors + (due != end - first);
}

static size_t unused_row_errors(const struct received *got, size_t first, size_t end)
{
	const struct epref_config *config = &got->rig->config;
	size_t errors = 0;

	for (size_t row = first; row < end; row++) {
		errors += got->sources[row] != UNTOUCHED_WORD;
		for (size_t at = row * got->batch->topk; at < (row + 1) * got->batch->topk; at++)
			errors += config->init_padding
					  ? choice_errors(got, at, config->experts, 0)
					  : ((int32_t *)got->weights)[at] != UNTOUCHED_WORD;
	}
	return errors;
}

static size_t received_errors(const struct received *got)
{
	const struct rig *rig = got->rig;
	bool by_expert = rig->config.layout == EPREF_EXPERT_MAJOR;
	bool packed = !by_expert && rig->config.layout != EPREF_RANK_MAJOR;
	uint32_t runs = by_expert ? local_experts(rig) : rig->trial->ranks;
	size_t rows = epref_group__rows(rig->group), capacity = rows / runs;
	size_t errors = 0, total = 0;

	for (uint32_t run = 0; run < runs && !errors; run++) {
		size_t first = packed ? total : run * capacity;

		errors += run_errors(got, run, first, capacity);
		errors += !by_expert && got->offsets[run] != (int64_t)total;
		if (!packed && !errors)
			errors +=
				unused_row_errors(got, first + got->counts[run], first + capacity);
		total += got->counts[run];
	}
	if (errors || by_expert)
		return errors;
	return (got->offsets[runs] != (int64_t)total) +
	       (packed ? unused_row_errors(got, total, rows) : 0);
}

size_t rig__dispatch_errors(const struct rig *rig, const struct batch *batch)
{
	const struct epref_dispatch *out = &batch->dispatch;
	size_t rows = epref_group__rows(rig->group), errors = SIZE_MAX;
	struct received got = {
		.rig = rig,
		.batch = batch,
		.rows = rig__fetch(rig, out->rows, rows * rig->config.hidden * sizeof(uint16_t)),
		.counts = rig__fetch(rig, out->counts, rig->config.experts * sizeof(int32_t)),
		.offsets = rig__fetch(rig, out->offsets, (rig->trial->ranks + 1) * sizeof(int64_t)),
		.ids = rig__fetch(rig, out->ids, rows * batch->topk * sizeof(int64_t)),
		.weights = rig__fetch(rig, out->weights, rows * batch->topk * sizeof(float)),
		.sources = rig__fetch(rig, out->sources, rows * sizeof(int32_t)),
	};

	if (got.rows && got.counts && got.offsets && got.ids && got.weights && got.sources)
		errors = received_errors(&got);
	free(got.rows);
	free(got.counts);
	free(got.offsets);
	free(got.ids);
	free(got.weights);
	free(got.sources);
	return errors;
}

/* Returns how many times over a token comes back, and sets the weights that come with it. */
static float echo_factor(const struct rig *rig, const struct batch *batch, uint32_t token,
			 const bool *masked, float *weights)
{
	bool reached[EPREF_MAX_RANKS] = { false };
	float ranks_reached = 0, weight_sum = 0;

	for (uint32_t k = 0; k < batch->topk; k++) {
		int32_t expert = chosen_expert(rig, batch->seed, rig->network->rank, token, k);
		uint32_t peer = (uint32_t)expert / local_experts(rig);

		weights[k] = 0;
		if (expert < 0 || (masked && masked[peer]))
			continue;
		weights[k] = chosen_weight(batch->seed, rig->network->rank, token, k);
		weight_sum += weights[k];
		ranks_reached += reached[peer] ? 0 : 1;
		reached[peer] = true;
	}
	return rig->config.layout == EPREF_EXPERT_MAJOR ? weight_sum : ranks_reached;
}

size_t rig__combine_errors(const struct rig *rig, const struct batch *batch, const bool *masked)
{
	const struct epref_combine *out = &batch->combine;
	size_t tokens = batch->routing.tokens, hidden = rig->config.hidden;
	uint32_t returned = out->token_weights ? batch->topk : 0;
	uint16_t *sums = rig__fetch(rig, out->tokens, tokens * hidden * sizeof(uint16_t));
	float *weights = rig__fetch(rig, out->token_weights, tokens * returned * sizeof(float));
	size_t errors = sums && weights ? 0 : SIZE_MAX;

	for (uint32_t token = 0; sums && weights && token < tokens; token++) {
		float due[EPREF_MAX_TOPK];
		float factor = echo_factor(rig, batch, token, masked, due);

		for (uint32_t column = 0; column < hidden; column++)
			errors += sums[token * hidden + column] !=
				  to_bf16(factor * token_number(batch->seed, rig->network->rank,
								token, column));
		for (uint32_t k = 0; k < returned; k++)
			errors += weights[token * returned + k] != due[k];
	}
	free(sums);
	free(weights);
	return errors;
}
