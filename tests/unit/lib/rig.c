#include "rig.h"

#include <stdlib.h>
#include <string.h>

/* Room for the tokens of an overflow. */
#define INPUT_FACTOR 2U

enum epref_backend test_backend(void)
{
	const char *name = getenv("EPREF_TEST_BACKEND");

	return name && strcmp(name, "cuda") == 0 ? EPREF_CUDA : EPREF_CPU;
}

uint32_t full_batches(const struct rig *rig, uint32_t rank, uint32_t seed)
{
	(void)rank;
	(void)seed;
	return rig->config.max_tokens;
}

uint32_t rig__tokens(const struct rig *rig, uint32_t rank, uint32_t seed)
{
	uint32_t most = rig->config.max_tokens;
	uint32_t choices[] = { 0, most, 1, most / 2, most - 1 };

	if (rig->trial->tokens)
		return rig->trial->tokens(rig, rank, seed);
	return choices[(rank + seed) % (sizeof(choices) / sizeof(choices[0]))];
}

static struct epref_config with_defaults(struct epref_config config, uint32_t ranks)
{
	config.size = sizeof(config);
	config.experts = config.experts ? config.experts : 4 * ranks;
	config.hidden = config.hidden ? config.hidden : 72;
	config.max_tokens = config.max_tokens ? config.max_tokens : 13;
	config.max_topk = config.max_topk ? config.max_topk : 3;
	config.timeout_ms = config.timeout_ms ? config.timeout_ms : 20000;
	return config;
}

static int rig__open_batch(struct rig *rig, struct batch *batch, uint32_t topk)
{
	size_t rows = epref_group__rows(rig->group);
	size_t tokens = (size_t)INPUT_FACTOR * rig->config.max_tokens;
	size_t row_bytes = rig->config.hidden * sizeof(uint16_t);
	struct epref_stream *stream = rig->stream;

	batch->topk = topk;
	batch->routing.int32_ids = rig->trial->int32_routing;
	batch->routing.ids = epref_stream__alloc(stream, tokens * topk * sizeof(int64_t));
	batch->routing.weights = epref_stream__alloc(stream, tokens * topk * sizeof(float));
	batch->dispatch = (struct epref_dispatch){
		.tokens = epref_stream__alloc(stream, tokens * row_bytes),
		.rows = epref_stream__alloc(stream, rows * row_bytes),
		.counts = epref_stream__alloc(stream, rig->config.experts * sizeof(int32_t)),
		.offsets = epref_stream__alloc(stream, (rig->trial->ranks + 1) * sizeof(int64_t)),
		.ids = epref_stream__alloc(stream, rows * topk * sizeof(int64_t)),
		.weights = epref_stream__alloc(stream, rows * topk * sizeof(float)),
		.sources = epref_stream__alloc(stream, rows * sizeof(int32_t)),
	};
	batch->combine.rows = batch->dispatch.rows;
	batch->combine.tokens = epref_stream__alloc(stream, tokens * row_bytes);
	if (rig->config.layout != EPREF_EXPERT_MAJOR) {
		batch->combine.weights = batch->dispatch.weights;
		batch->combine.token_weights =
			epref_stream__alloc(stream, tokens * topk * sizeof(float));
	}
	REQUIRE(epref_handle__create(rig->group, topk, &batch->handle) == 0);
	return 0;
}

static void rig__close_batch(struct rig *rig, struct batch *batch)
{
	const void *tensors[] = {
		batch->routing.ids,    batch->routing.weights,	     batch->dispatch.tokens,
		batch->dispatch.rows,  batch->dispatch.counts,	     batch->dispatch.offsets,
		batch->dispatch.ids,   batch->dispatch.weights,	     batch->dispatch.sources,
		batch->combine.tokens, batch->combine.token_weights,
	};

	epref_handle__destroy(batch->handle);
	for (size_t i = 0; i < sizeof(tensors) / sizeof(tensors[0]); i++)
		epref_stream__free(rig->stream, (void *)tensors[i]);
}

static int rig__open(struct rig *rig)
{
	const struct trial *trial = rig->trial;
	uint32_t topk;

	rig->config = with_defaults(trial->config, trial->ranks);
	if (trial->adjust)
		trial->adjust(&rig->config, rig->network->rank);
	REQUIRE(epref_stream__open(test_backend(), 0, &rig->stream) == 0);
	REQUIRE(epref_config__resolve(&rig->config, test_backend(), trial->ranks) == 0);
	REQUIRE(epref_group__create(rig->stream, rig->network, &rig->config, &rig->group) == 0);
	topk = rig->config.max_topk;
	return rig__open_batch(rig, &rig->batches[0], topk) ||
	       rig__open_batch(rig, &rig->batches[1],
			       trial->second_topk ? trial->second_topk : topk);
}

static int run_rank(const struct epref_network *network, void *argument)
{
	struct rig rig = { .trial = argument, .network = network };
	int failed = rig__open(&rig);

	thread_network__meet(network);
	if (!failed) {
		failed = rig.trial->body(&rig);
		(void)epref_stream__sync(rig.stream);
	}
	thread_network__meet(network);
	for (uint32_t i = 0; i < RIG_HANDLES; i++)
		rig__close_batch(&rig, &rig.batches[i]);
	epref_group__destroy(rig.group);
	epref_stream__close(rig.stream);
	return failed;
}

uint32_t trial__run(const struct trial *trial)
{
	return thread_network__run(trial->ranks, run_rank, (void *)trial);
}

static int rig__write_inputs(struct rig *rig, const struct batch *batch, void *buffer)
{
	uint32_t rank = rig->network->rank, hidden = rig->config.hidden, topk = batch->topk;
	uint32_t tokens = batch->routing.tokens, choices = tokens * topk;
	size_t id_bytes = batch->routing.int32_ids ? sizeof(int32_t) : sizeof(int64_t);

	for (uint32_t i = 0; i < choices; i++) {
		int64_t expert = chosen_expert(rig, batch->seed, rank, i / topk, i % topk);

		/* Little-endian, so the low half comes first. */
		memcpy((char *)buffer + i * id_bytes, &expert, id_bytes);
	}
	REQUIRE(!epref_stream__write(rig->stream, (void *)batch->routing.ids, buffer,
				     choices * id_bytes));
	for (uint32_t i = 0; i < choices; i++)
		((float *)buffer)[i] = chosen_weight(batch->seed, rank, i / topk, i % topk);
	REQUIRE(!epref_stream__write(rig->stream, (void *)batch->routing.weights, buffer,
				     choices * sizeof(float)));
	for (uint32_t i = 0; i < tokens * hidden; i++)
		((uint16_t *)buffer)[i] = token_value(batch->seed, rank, i / hidden, i % hidden);
	REQUIRE(!epref_stream__write(rig->stream, (void *)batch->dispatch.tokens, buffer,
				     tokens * hidden * sizeof(uint16_t)));
	return 0;
}

static int rig__mark_outputs(struct rig *rig, const struct batch *batch, const void *untouched)
{
	size_t rows = epref_group__rows(rig->group);
	const struct epref_dispatch *outputs = &batch->dispatch;
	struct epref_stream *stream = rig->stream;

	REQUIRE(!epref_stream__write(stream, outputs->sources, untouched, rows * sizeof(int32_t)));
	REQUIRE(!epref_stream__write(stream, outputs->ids, untouched,
				     rows * batch->topk * sizeof(int64_t)));
	REQUIRE(!epref_stream__write(stream, outputs->weights, untouched,
				     rows * batch->topk * sizeof(float)));
	REQUIRE(!epref_stream__write(stream, batch->combine.tokens, untouched,
				     batch->routing.tokens * rig->config.hidden *
					     sizeof(uint16_t)));
	return 0;
}

int rig__load(struct rig *rig, struct batch *batch, uint32_t seed)
{
	size_t bytes = (INPUT_FACTOR * epref_group__rows(rig->group) * batch->topk +
			(size_t)rig->config.max_tokens * rig->config.hidden) *
		       sizeof(int64_t);
	void *buffer = malloc(bytes);
	int failed;

	REQUIRE(buffer);
	batch->seed = seed;
	batch->routing.tokens = rig__tokens(rig, rig->network->rank, seed);
	memset(buffer, UNTOUCHED_BYTE, bytes);
	failed = rig__mark_outputs(rig, batch, buffer) || rig__write_inputs(rig, batch, buffer);
	free(buffer);
	return failed || epref_handle__route(batch->handle, &batch->routing);
}

void *rig__fetch(const struct rig *rig, const void *tensor, size_t bytes)
{
	void *copy = malloc(bytes + 1);

	if (copy && epref_stream__read(rig->stream, copy, tensor, bytes) == 0)
		return copy;
	free(copy);
	return NULL;
}

int rig__round_trip(struct rig *rig, struct batch *batch, uint32_t seed)
{
	REQUIRE(rig__load(rig, batch, seed) == 0);
	REQUIRE(epref_handle__dispatch(batch->handle, &batch->dispatch) == 0);
	REQUIRE(epref_handle__combine(batch->handle, &batch->combine) == 0);
	REQUIRE(rig__dispatch_errors(rig, batch) == 0);
	REQUIRE(rig__combine_errors(rig, batch, NULL) == 0);
	return 0;
}
