/* Every algorithm, layout, transport and protocol gives the outputs that the header promises. */
#include "rig.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

#define SEEDS 5U

static const char *const protocols[] = { "parity", "tagged", "epoch" };

static struct epref_config mode(enum epref_layout layout, enum epref_transport transport)
{
	return (struct epref_config){
		.algorithm = layout == EPREF_FLAT ? EPREF_HIGH_THROUGHPUT : EPREF_LOW_LATENCY,
		.layout = layout,
		.transport = transport,
	};
}

/* Setting up on a GPU is slow. Taking every fifth mode leaves each test some, and in turn all. */
static bool is_sampled(void)
{
	static unsigned int turn;

	return !getenv("EPREF_TEST_SAMPLE") || turn++ % 5 == 0;
}

/* Runs the trial in each layout up to `last`, on direct and on proxy. */
static void run_in_layouts(struct trial trial, enum epref_layout last)
{
	for (enum epref_layout layout = EPREF_EXPERT_MAJOR; layout <= last; layout++) {
		for (enum epref_transport way = EPREF_DIRECT; way <= EPREF_PROXY; way++) {
			trial.config.algorithm = mode(layout, way).algorithm;
			trial.config.layout = layout;
			trial.config.transport = way;
			if (is_sampled() && trial__run(&trial))
				fail_msg("%s on %s", epref_layout__name(layout),
					 epref_transport__name(way));
		}
	}
}

static int round_trips(struct rig *rig)
{
	for (uint32_t seed = 0; seed < SEEDS; seed++)
		REQUIRE(rig__round_trip(rig, &rig->batches[0], seed) == 0);
	return 0;
}

static void every_mode_echoes_tokens(void **state)
{
	(void)state;
	run_in_layouts((struct trial){ .ranks = 1, .body = round_trips }, EPREF_FLAT);
	run_in_layouts((struct trial){ .ranks = 4, .body = round_trips }, EPREF_FLAT);
}

static void shapes_at_the_edges(void **state)
{
	static const struct epref_config shapes[] = {
		{ .experts = 2, .hidden = 8, .max_tokens = 1, .max_topk = 1 },
		{ .experts = 64, .hidden = 8, .max_tokens = 5, .max_topk = EPREF_MAX_TOPK },
		/* More than one message of the proxy, and more rows than teams. */
		{ .experts = 8, .hidden = 3080, .max_tokens = 60, .max_topk = 8, .max_blocks = 3 },
	};

	(void)state;
	for (size_t i = 0; i < sizeof(shapes) / sizeof(shapes[0]); i++)
		run_in_layouts(
			(struct trial){ .ranks = 2, .config = shapes[i], .body = round_trips },
			EPREF_FLAT);
}

static void padding_and_narrow_ids_are_optional(void **state)
{
	struct trial padded = { .ranks = 3, .body = round_trips };
	struct trial narrowed = padded;

	(void)state;
	padded.config = mode(EPREF_TOKEN_MAJOR, EPREF_DIRECT);
	padded.config.init_padding = true;
	assert_int_equal(trial__run(&padded), 0);
	narrowed.config = mode(EPREF_FLAT, EPREF_DIRECT);
	narrowed.config.int32_ids = true;
	assert_int_equal(trial__run(&narrowed), 0);
}

static int bare_round_trip(struct rig *rig)
{
	struct batch batch = rig->batches[0];

	REQUIRE(rig__load(rig, &batch, 1) == 0);
	batch.dispatch = (struct epref_dispatch){ .tokens = batch.dispatch.tokens,
						  .rows = batch.dispatch.rows };
	batch.combine.weights = batch.combine.token_weights = NULL;
	REQUIRE(epref_handle__dispatch(batch.handle, &batch.dispatch) == 0);
	REQUIRE(epref_handle__combine(batch.handle, &batch.combine) == 0);
	REQUIRE(rig__combine_errors(rig, &batch, NULL) == 0);
	return 0;
}

static void metadata_may_be_left_out(void **state)
{
	(void)state;
	run_in_layouts((struct trial){ .ranks = 2, .body = bare_round_trip }, EPREF_FLAT);
}

static int interleave_handles(struct rig *rig)
{
	struct batch *a = &rig->batches[0], *b = &rig->batches[1];

	for (uint32_t seed = 0; seed < SEEDS; seed++) {
		REQUIRE(rig__load(rig, a, seed) == 0 && rig__load(rig, b, seed + 101) == 0);
		REQUIRE(epref_handle__dispatch(a->handle, &a->dispatch) == 0);
		REQUIRE(epref_handle__dispatch(b->handle, &b->dispatch) == 0);
		REQUIRE(epref_handle__combine(a->handle, &a->combine) == 0);
		REQUIRE(epref_handle__combine(b->handle, &b->combine) == 0);
		REQUIRE(epref_handle__combine(a->handle, &a->combine) == 0);
		REQUIRE(rig__dispatch_errors(rig, a) + rig__combine_errors(rig, a, NULL) == 0);
		REQUIRE(rig__dispatch_errors(rig, b) + rig__combine_errors(rig, b, NULL) == 0);
	}
	return 0;
}

static void unlike_handles_interleave_under_jitter(void **state)
{
	struct epref_faults jitter = { .jitter_seed = 1, .jitter_us = 300 };

	(void)state;
	run_in_layouts((struct trial){ .ranks = 4,
				       .config = { .max_topk = 8, .faults = &jitter },
				       .second_topk = 2,
				       .body = interleave_handles },
		       EPREF_FLAT);
}

static int split_phases(struct rig *rig)
{
	struct batch *batch = &rig->batches[0];

	REQUIRE(rig__round_trip(rig, batch, 0) == 0);
	batch->dispatch.send_only = batch->combine.send_only = true;
	for (uint32_t seed = 1; seed < SEEDS; seed++) {
		REQUIRE(rig__load(rig, batch, seed) == 0);
		REQUIRE(epref_handle__dispatch(batch->handle, &batch->dispatch) == 0);
		REQUIRE(epref_handle__complete(batch->handle) == 0);
		REQUIRE(epref_handle__combine(batch->handle, &batch->combine) == 0);
		REQUIRE(epref_handle__complete(batch->handle) == 0);
		REQUIRE(rig__dispatch_errors(rig, batch) == 0);
		REQUIRE(rig__combine_errors(rig, batch, NULL) == 0);
	}
	return 0;
}

static void every_protocol_serves_whole_and_split_calls(void **state)
{
	(void)state;
	for (size_t i = 0; i < sizeof(protocols) / sizeof(protocols[0]); i++)
		run_in_layouts((struct trial){ .ranks = 3,
					       .config.protocol = protocols[i],
					       .int32_routing = true,
					       .body = split_phases },
			       EPREF_TOKEN_MAJOR);
}

static int replay(struct rig *rig, struct batch *batch, struct epref_graph *graph)
{
	for (uint32_t seed = 0; seed < SEEDS; seed++) {
		REQUIRE(rig__load(rig, batch, seed) == 0);
		REQUIRE(epref_graph__launch(graph) == 0);
		REQUIRE(rig__dispatch_errors(rig, batch) == 0);
		REQUIRE(rig__combine_errors(rig, batch, NULL) == 0);
	}
	return 0;
}

/* Three calls, so that each replay starts on the other bank. */
static int capture_and_replay(struct rig *rig)
{
	struct batch *batch = &rig->batches[0];
	struct epref_graph *graph;
	int failed;

	REQUIRE(rig__load(rig, batch, 0) == 0);
	REQUIRE(epref_stream__begin_capture(rig->stream) == 0);
	REQUIRE(epref_handle__dispatch(batch->handle, &batch->dispatch) == 0);
	REQUIRE(epref_handle__combine(batch->handle, &batch->combine) == 0);
	REQUIRE(epref_handle__combine(batch->handle, &batch->combine) == 0);
	REQUIRE(epref_stream__end_capture(rig->stream, &graph) == 0);
	thread_network__meet(rig->network);
	failed = replay(rig, batch, graph);
	thread_network__meet(rig->network);
	epref_graph__destroy(graph);
	return failed;
}

static void graphs_replay_with_new_inputs(void **state)
{
	(void)state;
	run_in_layouts(
		(struct trial){ .ranks = 3, .tokens = full_batches, .body = capture_and_replay },
		EPREF_FLAT);
}

static void nccl_agrees(void **state)
{
	struct trial trial = {
		.ranks = 1,
		.config = mode(EPREF_FLAT, EPREF_NCCL),
		.body = interleave_handles,
	};

	(void)state;
	if (test_backend() != EPREF_CUDA || !getenv("EPREF_NCCL_LIBRARY"))
		skip();
	assert_int_equal(trial__run(&trial), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_mode_echoes_tokens),
		cmocka_unit_test(shapes_at_the_edges),
		cmocka_unit_test(padding_and_narrow_ids_are_optional),
		cmocka_unit_test(metadata_may_be_left_out),
		cmocka_unit_test(unlike_handles_interleave_under_jitter),
		cmocka_unit_test(every_protocol_serves_whole_and_split_calls),
		cmocka_unit_test(graphs_replay_with_new_inputs),
		cmocka_unit_test(nccl_agrees),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
