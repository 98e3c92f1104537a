/* The checks must pass a right exchange, and notice each way in which one can go wrong. */
#include "repro/workload/step.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

enum { TOKENS = 6, HIDDEN = 64, TOPK = 3, EXPERTS = 4 };

/* One rank that sends to itself, rank-major: every token comes back once. */
struct bench {
	uint16_t tokens[TOKENS][HIDDEN], received[TOKENS][HIDDEN];
	uint16_t echoed[TOKENS][HIDDEN], combined[TOKENS][HIDDEN];
	int64_t experts[TOKENS][TOPK], received_ids[TOKENS][TOPK];
	float weights[TOKENS][TOPK], received_weights[TOKENS][TOPK];
	int32_t count;
	uint32_t calls_begun;
	struct step_memory memory;
	struct outcomes outcomes;
	struct step step;
};

static struct bench bench;

static void run(enum step_kind kind)
{
	bench.step.kind = kind;
	/* As on a GPU, where several threads share each item. */
	for (uint32_t item = 0; item < step__items(&bench.step); item++) {
		for (uint32_t lane = 0; lane < 5; lane++)
			step__run_item(&bench.step, item, (struct lanes){ lane, 5 });
	}
}

static struct eptrace_output_check check(enum step_kind kind)
{
	run(kind);
	run(STEP_PUBLISH);
	return bench.outcomes.ring[bench.outcomes.published - 1];
}

static void deliver(int token, int row)
{
	memcpy(bench.received[row], bench.tokens[token], sizeof(bench.tokens[0]));
	memcpy(bench.received_ids[row], bench.experts[token], sizeof(bench.experts[0]));
	memcpy(bench.received_weights[row], bench.weights[token], sizeof(bench.weights[0]));
}

static int dispatch_in_reverse_order(void **state)
{
	(void)state;
	bench = (struct bench){ .count = TOKENS };
	bench.step = (struct step){
		.exchange = {
			.ranks = 1,
			.hidden = HIDDEN,
			.token_counts = { .given = { TOKENS }, .length = 1 },
			.routing = { 7, EXPERTS, EXPERTS, .topk = TOPK },
			.layout = { ZONE_PER_SOURCE, 1, TOKENS, .count_bytes = 4, .id_bytes = 8 },
			.tokens = *bench.tokens,
			.experts = *bench.experts,
			.weights = *bench.weights,
			.received = *bench.received,
			.counts = &bench.count,
			.received_ids = bench.received_ids,
			.received_weights = *bench.received_weights,
			.echoed = *bench.echoed,
			.combined = *bench.combined,
		},
		.memory = &bench.memory,
		.calls_begun = &bench.calls_begun,
		.outcomes = &bench.outcomes,
	};
	run(STEP_ROUTE);
	run(STEP_BEGIN_DISPATCH);
	run(STEP_FILL);
	for (int token = 0; token < TOKENS; token++)
		deliver(token, TOKENS - 1 - token);
	return 0;
}

static void right_dispatch_passes_in_any_order(void **state)
{
	struct eptrace_output_check outcome = check(STEP_CHECK_DISPATCH);

	(void)state;
	assert_int_equal(outcome.elements, TOKENS * HIDDEN);
	assert_int_equal(outcome.wrong, 0);
}

static void any_one_wrong_element_is_found(void **state)
{
	(void)state;
	for (int row = 0; row < TOKENS; row++) {
		for (int column = 0; column < HIDDEN; column++) {
			uint16_t right = bench.received[row][column];

			bench.received[row][column] = bf16_from(bf16_value(right) ? 0 : 1);
			assert_int_not_equal(check(STEP_CHECK_DISPATCH).wrong, 0);
			bench.received[row][column] = right;
		}
	}
	assert_int_equal(check(STEP_CHECK_DISPATCH).wrong, 0);
}

static void missing_row_is_found(void **state)
{
	(void)state;
	bench.count--;
	assert_int_not_equal(check(STEP_CHECK_DISPATCH).wrong, 0);
	bench.count = -2;
	assert_int_not_equal(check(STEP_CHECK_DISPATCH).wrong, 0);
}

static void doubled_row_is_found(void **state)
{
	(void)state;
	deliver(0, 0);
	assert_int_not_equal(check(STEP_CHECK_DISPATCH).wrong, 0);
}

static void wrong_routing_beside_a_row_is_found(void **state)
{
	(void)state;
	bench.received_weights[2][1] *= 2;
	assert_int_not_equal(check(STEP_CHECK_DISPATCH).wrong, 0);
	bench.received_weights[2][1] /= 2;
	bench.received_ids[2][1] = PATTERN_NO_EXPERT;
	assert_int_not_equal(check(STEP_CHECK_DISPATCH).wrong, 0);
}

static void rows_of_the_call_before_are_wrong(void **state)
{
	(void)state;
	run(STEP_BEGIN_DISPATCH);
	assert_int_not_equal(check(STEP_CHECK_DISPATCH).wrong, 0);
}

static void second_combine_of_a_dispatch_has_new_values(void **state)
{
	(void)state;
	run(STEP_BEGIN_COMBINE);
	run(STEP_ECHO);
	for (int token = 0; token < TOKENS; token++)
		memcpy(bench.combined[token], bench.echoed[TOKENS - 1 - token],
		       sizeof(bench.echoed[0]));
	assert_int_equal(check(STEP_CHECK_COMBINE).wrong, 0);
	run(STEP_BEGIN_COMBINE);
	assert_int_equal(check(STEP_CHECK_COMBINE).wrong, TOKENS * HIDDEN);
}

static void a_token_never_chooses_an_expert_twice(void **state)
{
	(void)state;
	for (uint32_t experts = 1; experts <= 40; experts++) {
		for (uint32_t topk = 1; topk <= experts; topk++) {
			struct routing routing = { experts * topk, experts, experts, .topk = topk };
			uint64_t chosen = 0;

			for (uint32_t k = 0; k < topk; k++)
				chosen |= 1ULL << routing__expert(&routing, topk, k);
			assert_int_equal(__builtin_popcountll(chosen), topk);
		}
	}
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup(name, dispatch_in_reverse_order)
	const struct CMUnitTest tests[] = {
		TEST(right_dispatch_passes_in_any_order),
		TEST(any_one_wrong_element_is_found),
		TEST(missing_row_is_found),
		TEST(doubled_row_is_found),
		TEST(wrong_routing_beside_a_row_is_found),
		TEST(rows_of_the_call_before_are_wrong),
		TEST(second_combine_of_a_dispatch_has_new_values),
		TEST(a_token_never_chooses_an_expert_twice),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
