/* Each fault does its damage every time, and only where it is meant to. */
#include "rig.h"

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <time.h>

#include <cmocka.h>

#define RANKS 3U
#define CULPRIT 1U
#define NEIGHBOUR 2U
/* Long enough that no healthy rank of a busy machine is given up on. */
#define PATIENT_MS (test_backend() == EPREF_CUDA ? 400U : 1500U)

static bool is_culprit(const struct rig *rig)
{
	return rig->network->rank == CULPRIT;
}

static struct trial faulty(const struct epref_faults *faults, int (*body)(struct rig *rig))
{
	return (struct trial){
		.ranks = RANKS,
		.config.faults = faults,
		.tokens = full_batches,
		.body = body,
	};
}

static void run_on_both_transports(struct trial trial)
{
	assert_int_equal(trial__run(&trial), 0);
	trial.config.transport = EPREF_PROXY;
	assert_int_equal(trial__run(&trial), 0);
}

/* Call 3 is a dispatch, in which only the culprit has to go wrong. */
static int third_call_is_wrong(struct rig *rig)
{
	struct batch *batch = &rig->batches[0];

	REQUIRE(rig__round_trip(rig, batch, 0) == 0);
	REQUIRE(rig__load(rig, batch, 1) == 0);
	REQUIRE(epref_handle__dispatch(batch->handle, &batch->dispatch) == 0);
	REQUIRE(epref_stream__sync(rig->stream) == 0);
	REQUIRE((rig__dispatch_errors(rig, batch) != 0) == is_culprit(rig));
	return 0;
}

static void a_skipped_clean_gives_stale_rows(void **state)
{
	struct epref_faults faults = { .kind = EPREF_SKIP_CLEAN, .rank = CULPRIT, .call = 2 };

	(void)state;
	run_on_both_transports(faulty(&faults, third_call_is_wrong));
}

static int split_combine_is_wrong(struct rig *rig)
{
	struct batch *batch = &rig->batches[0];

	batch->combine.send_only = true;
	REQUIRE(rig__load(rig, batch, 0) == 0);
	REQUIRE(epref_handle__dispatch(batch->handle, &batch->dispatch) == 0);
	REQUIRE(epref_handle__combine(batch->handle, &batch->combine) == 0);
	REQUIRE(epref_handle__complete(batch->handle) == 0);
	REQUIRE(rig__dispatch_errors(rig, batch) == 0);
	REQUIRE((rig__combine_errors(rig, batch, NULL) != 0) == is_culprit(rig));
	return 0;
}

static void a_read_before_the_poll_misses_rows(void **state)
{
	struct epref_faults faults = { .kind = EPREF_NO_SYNC, .rank = CULPRIT, .call = 2 };

	(void)state;
	run_on_both_transports(faulty(&faults, split_combine_is_wrong));
}

static int first_of_two_dispatches_is_wrong(struct rig *rig)
{
	struct batch *a = &rig->batches[0], *b = &rig->batches[1];

	REQUIRE(rig__load(rig, a, 0) == 0 && rig__load(rig, b, 1) == 0);
	REQUIRE(epref_handle__dispatch(a->handle, &a->dispatch) == 0);
	REQUIRE(epref_handle__dispatch(b->handle, &b->dispatch) == 0);
	REQUIRE(epref_stream__sync(rig->stream) == 0);
	REQUIRE(!is_culprit(rig) || rig__dispatch_errors(rig, a) != 0);
	return 0;
}

static void strides_of_unlike_handles_overlap(void **state)
{
	struct epref_faults faults = { .kind = EPREF_HANDLE_STRIDE, .rank = CULPRIT, .call = 1 };
	struct trial trial = faulty(&faults, first_of_two_dispatches_is_wrong);

	(void)state;
	trial.config.max_topk = 8;
	trial.second_topk = 2;
	run_on_both_transports(trial);
}

static void a_gate_makes_parity_alias(void **state)
{
	struct epref_faults faults = {
		.gate_count = 1,
		.gates = { { .at = { CULPRIT, 1, EPREF_BEFORE_READ },
			     .until = { EPREF_OTHER_RANKS, 2, EPREF_AFTER_SIGNAL } } },
	};
	struct trial trial = faulty(&faults, first_of_two_dispatches_is_wrong);

	(void)state;
	trial.config.protocol = "parity";
	assert_int_equal(trial__run(&trial), 0);
}

/* As a bit for each rank. */
static uint32_t masked_ranks(struct rig *rig)
{
	bool masked[RANKS];
	uint32_t bits = 0;

	if (epref_group__masked(rig->group, masked))
		return UINT32_MAX;
	for (uint32_t rank = 0; rank < RANKS; rank++)
		bits |= (uint32_t)masked[rank] << rank;
	return bits;
}

static int dispatch_and_combine(struct rig *rig)
{
	struct batch *batch = &rig->batches[0];

	REQUIRE(rig__load(rig, batch, 0) == 0);
	REQUIRE(epref_handle__dispatch(batch->handle, &batch->dispatch) == 0);
	REQUIRE(epref_handle__combine(batch->handle, &batch->combine) == 0);
	return 0;
}

static int neighbour_gives_up_and_recovers(struct rig *rig)
{
	bool is_neighbour = rig->network->rank == NEIGHBOUR;
	bool masks_too = is_culprit(rig) && rig->config.faults->kind == EPREF_MASK;
	bool masked[RANKS] = { [CULPRIT] = is_neighbour, [NEIGHBOUR] = masks_too };
	uint32_t due = (uint32_t)is_neighbour << CULPRIT | (uint32_t)masks_too << NEIGHBOUR;

	REQUIRE(dispatch_and_combine(rig) == 0);
	REQUIRE(masked_ranks(rig) == due);
	REQUIRE(rig__combine_errors(rig, &rig->batches[0], masked) == 0);
	REQUIRE(epref_group__reset_masks(rig->group) == 0);
	for (uint32_t seed = 1; seed < 3; seed++)
		REQUIRE(rig__round_trip(rig, &rig->batches[0], seed) == 0);
	REQUIRE(masked_ranks(rig) == 0);
	return 0;
}

static struct trial with_masking(struct trial trial)
{
	trial.config.masking = true;
	trial.config.timeout_ms = PATIENT_MS;
	return trial;
}

static void a_lost_signal_gets_its_sender_masked(void **state)
{
	struct epref_faults faults = { .kind = EPREF_DROP_SIGNAL, .rank = CULPRIT, .call = 2 };
	struct trial trial = with_masking(faulty(&faults, neighbour_gives_up_and_recovers));

	(void)state;
	run_on_both_transports(trial);
	faults.kind = EPREF_DROP_AFTER_PROXY;
	trial.config.transport = EPREF_PROXY;
	assert_int_equal(trial__run(&trial), 0);
}

static void a_needless_mask_is_returned(void **state)
{
	struct epref_faults faults = { .kind = EPREF_MASK, .rank = CULPRIT, .call = 2 };
	struct trial trial = with_masking(faulty(&faults, neighbour_gives_up_and_recovers));

	(void)state;
	assert_int_equal(trial__run(&trial), 0);
}

static int absent_rank_rejoins(struct rig *rig)
{
	struct batch *batch = &rig->batches[0];

	REQUIRE(rig__load(rig, batch, 0) == 0);
	REQUIRE(is_culprit(rig) || epref_handle__dispatch(batch->handle, &batch->dispatch) == 0);
	REQUIRE(masked_ranks(rig) == (is_culprit(rig) ? 0 : 1U << CULPRIT));
	REQUIRE(epref_group__reset_masks(rig->group) == 0);
	return rig__round_trip(rig, batch, 1);
}

static void a_rank_that_missed_a_call_can_rejoin(void **state)
{
	(void)state;
	run_on_both_transports(with_masking(faulty(NULL, absent_rank_rejoins)));
}

static int culprit_gives_up_on_all(struct rig *rig)
{
	REQUIRE(dispatch_and_combine(rig) == 0);
	REQUIRE(masked_ranks(rig) == (is_culprit(rig) ? ((1U << RANKS) - 1) ^ 1U << CULPRIT : 0));
	return 0;
}

static void a_late_clean_wipes_signals(void **state)
{
	struct epref_faults faults = { .kind = EPREF_LATE_CLEAN, .rank = CULPRIT, .call = 1 };
	struct trial trial = with_masking(faulty(&faults, culprit_gives_up_on_all));

	(void)state;
	assert_int_equal(trial__run(&trial), 0);
}

static uint32_t too_many_on_culprit(const struct rig *rig, uint32_t rank, uint32_t seed)
{
	return full_batches(rig, rank, seed) * (rank == CULPRIT ? 2 : 1);
}

static int culprit_loses_tokens(struct rig *rig)
{
	REQUIRE(dispatch_and_combine(rig) == 0);
	REQUIRE(epref_stream__sync(rig->stream) == 0);
	REQUIRE((rig__combine_errors(rig, &rig->batches[0], NULL) != 0) == is_culprit(rig));
	return 0;
}

static void an_overflow_loses_the_excess(void **state)
{
	struct epref_faults faults = { .kind = EPREF_OVERFLOW, .rank = CULPRIT, .call = 1 };
	struct trial trial = faulty(&faults, culprit_loses_tokens);

	(void)state;
	trial.tokens = too_many_on_culprit;
	trial.config.max_topk = 8;
	run_on_both_transports(trial);
	trial.config.algorithm = EPREF_HIGH_THROUGHPUT;
	run_on_both_transports(trial);
}

static void enlarge_culprit(struct epref_config *config, uint32_t rank)
{
	if (rank != CULPRIT)
		return;
	config->max_tokens *= 40;
	config->hidden *= 4;
	config->experts *= 2;
}

static int ends_with_wrong_data(struct rig *rig)
{
	REQUIRE(dispatch_and_combine(rig) == 0);
	REQUIRE(epref_stream__sync(rig->stream) == 0);
	REQUIRE(rig__combine_errors(rig, &rig->batches[0], NULL) != 0);
	return 0;
}

static void unlike_shapes_stay_within_bounds(void **state)
{
	struct trial trial = faulty(NULL, ends_with_wrong_data);

	(void)state;
	trial.adjust = enlarge_culprit;
	for (enum epref_layout layout = EPREF_EXPERT_MAJOR; layout <= EPREF_FLAT; layout++) {
		trial.config.layout = layout;
		trial.config.algorithm =
			layout == EPREF_FLAT ? EPREF_HIGH_THROUGHPUT : EPREF_LOW_LATENCY;
		run_on_both_transports(trial);
	}
}

static double seconds_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static int is_held_up(struct rig *rig)
{
	double start = seconds_now();

	REQUIRE(rig__round_trip(rig, &rig->batches[0], 0) == 0);
	REQUIRE(seconds_now() - start > 0.09);
	return 0;
}

static void a_gate_that_nobody_opens_gives_way(void **state)
{
	struct epref_faults faults = {
		.hold_ms = 100,
		.gate_count = 1,
		.gates = { { .at = { CULPRIT, 2, EPREF_BEFORE_SIGNAL },
			     .until = { NEIGHBOUR, 2, EPREF_AFTER_READ } } },
	};
	struct trial trial = faulty(&faults, is_held_up);

	(void)state;
	assert_int_equal(trial__run(&trial), 0);
}

static void a_hog_holds_up_the_launch(void **state)
{
	struct epref_faults faults = { .kind = EPREF_HOG, .call = 2, .hold_ms = 100 };
	struct trial trial = faulty(&faults, is_held_up);

	(void)state;
	if (test_backend() != EPREF_CUDA)
		skip();
	trial.ranks = 1;
	assert_int_equal(trial__run(&trial), 0);
}

static int waits_for_an_absent_rank(struct rig *rig)
{
	if (is_culprit(rig))
		return 0;
	REQUIRE(dispatch_and_combine(rig) == 0);
	REQUIRE(epref_stream__sync(rig->stream) == -ETIMEDOUT);
	REQUIRE(epref_stream__cuda_error(rig->stream) == 0);
	return 0;
}

static int calls_while_one_is_pending(struct rig *rig)
{
	rig->batches[0].dispatch.send_only = true;
	REQUIRE(dispatch_and_combine(rig) == 0);
	REQUIRE(epref_stream__query(rig->stream) == -EPROTO);
	return 0;
}

/* On a GPU these trap, which would take the other tests with them. */
static void a_failed_launch_breaks_the_stream(void **state)
{
	struct trial trial = faulty(NULL, calls_while_one_is_pending);

	(void)state;
	if (test_backend() != EPREF_CPU)
		skip();
	assert_int_equal(trial__run(&trial), 0);
	trial.body = waits_for_an_absent_rank;
	trial.config.timeout_ms = 20;
	run_on_both_transports(trial);
	trial.config.algorithm = EPREF_HIGH_THROUGHPUT;
	run_on_both_transports(trial);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_skipped_clean_gives_stale_rows),
		cmocka_unit_test(a_read_before_the_poll_misses_rows),
		cmocka_unit_test(strides_of_unlike_handles_overlap),
		cmocka_unit_test(a_gate_makes_parity_alias),
		cmocka_unit_test(a_lost_signal_gets_its_sender_masked),
		cmocka_unit_test(a_needless_mask_is_returned),
		cmocka_unit_test(a_rank_that_missed_a_call_can_rejoin),
		cmocka_unit_test(a_late_clean_wipes_signals),
		cmocka_unit_test(an_overflow_loses_the_excess),
		cmocka_unit_test(unlike_shapes_stay_within_bounds),
		cmocka_unit_test(a_gate_that_nobody_opens_gives_way),
		cmocka_unit_test(a_hog_holds_up_the_launch),
		cmocka_unit_test(a_failed_launch_breaks_the_stream),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
