/* Which rank is named when others wait for it, and which are only victims. */
#include "tests/unit/analyzer/scene.h"

static struct scene *after_two_calls(void **state)
{
	struct scene *scene = scene__open(state, (struct scene_opts){ 0 });

	scene__calls(scene, 2);
	return scene;
}

static struct eptrace_snapshot killed(uint32_t trigger, int signal, uint64_t ago_ns)
{
	return (struct eptrace_snapshot){ .incident = 1,
					  .trigger = trigger,
					  .process_state = EPTRACE_PROCESS_KILLED,
					  .exit_code = signal,
					  .gone_ns = ago_ns };
}

static void a_rank_that_died_before_the_timeouts_is_dead(void **state)
{
	struct scene *scene = after_two_calls(state);

	scene__time_out_on(scene, 1);
	scene__save(scene, RANK(1), killed(EPTRACE_ON_PEER, 9, 10 * SECOND_NS));
	scene__save(scene, ~RANK(1), killed(EPTRACE_ON_TIMEOUT, 6, 0));
	assert_string_equal(scene__verdicts(scene), "dead-rank [1] 3 proven");
}

static void a_rank_that_was_killed_after_them_was_late(void **state)
{
	struct scene *scene = after_two_calls(state);

	scene__time_out_on(scene, 1);
	scene__pass(scene, SECOND_NS / 2);
	scene__save(scene, ALL_RANKS, killed(EPTRACE_ON_PEER, 9, 0));
	assert_string_equal(scene__verdicts(scene), "late-rank [1] 3 likely");
}

static void those_that_the_launcher_kills_next_are_victims(void **state)
{
	struct scene *scene = after_two_calls(state);

	scene__save(scene, RANK(2), killed(EPTRACE_ON_DEATH, 9, 0));
	scene__begin(scene, RANK(0), 'd', 1, 0);
	scene__receive(scene, RANK(0), RANK(0));
	scene__pass(scene, SECOND_NS / 10);
	scene__save(scene, ~RANK(2), killed(EPTRACE_ON_DEATH, 15, 0));
	assert_string_equal(scene__verdicts(scene), "dead-rank [2] 3 proven");
	assert_string_equal(scene__query(scene, "SELECT count(*) FROM findings"), "1");
}

static void a_shutdown_in_mid_call_is_no_fault(void **state)
{
	struct scene *scene = after_two_calls(state);
	struct eptrace_snapshot stopped = killed(EPTRACE_ON_SIGTERM, 15, 0);

	stopped.incident = 0;
	scene__save(scene, RANK(2), stopped);
	scene__begin(scene, ~RANK(2), 'd', 1, 0);
	scene__receive(scene, ~RANK(2), ~RANK(2));
	scene__pass(scene, SECOND_NS / 100);
	scene__save(scene, ~RANK(2), stopped);
	assert_string_equal(scene__verdicts(scene), "clean");
}

static void an_enqueued_kernel_that_never_began_is_starved(void **state)
{
	struct scene *scene = after_two_calls(state);

	scene__enqueue(scene, 1, 'd', 1, 0);
	scene__time_out_on(scene, 1);
	scene__save(scene, ALL_RANKS, INCIDENT(1, TIMEOUT));
	assert_string_equal(scene__verdicts(scene), "launch-starvation [1] 3 proven");
}

static void a_call_that_is_still_compiling_is_late(void **state)
{
	struct scene *scene = after_two_calls(state);

	eptrace_ring__call(scene->actors[1].ring, 1,
			   &(struct eptrace_call){ .phases = EPTRACE_BOTH_PHASES }, 0);
	scene__time_out_on(scene, 1);
	scene__save(scene, ALL_RANKS, INCIDENT(1, TIMEOUT));
	assert_string_equal(scene__verdicts(scene), "late-rank [1] 3 proven");
}

static void a_rank_that_closed_its_group_early_skipped_calls(void **state)
{
	struct scene *scene = after_two_calls(state);

	scene__save(scene, RANK(1), AT_EXIT);
	scene__time_out_on(scene, 1);
	scene__save(scene, ~RANK(1), INCIDENT(1, TIMEOUT));
	assert_string_equal(scene__verdicts(scene), "rank-desync [1] 3 likely");
}

static void an_awaited_rank_without_a_dump_is_only_a_suspect(void **state)
{
	struct scene *scene = after_two_calls(state);

	scene__time_out_on(scene, 1);
	scene__save(scene, ~RANK(1), INCIDENT(1, TIMEOUT));
	assert_string_equal(scene__verdicts(scene), "inconclusive");
	assert_string_equal(
		scene__query(scene, "SELECT suspects || substr(needs, 1, 18) FROM verdicts"),
		"[1]The dump of rank 1");
}

static void a_trap_with_no_wait_marks_a_suspect(void **state)
{
	struct scene *scene = after_two_calls(state);

	scene__enqueue(scene, 0, 'd', 1, 0);
	scene__start(scene, 0);
	eptrace_ring__cuda_error(scene->actors[0].ring, 719, "cudaStreamSynchronize");
	scene__time_out_on(scene, 0);
	eptrace_ring__cuda_error(scene->actors[1].ring, 719, "cudaStreamSynchronize");
	scene__save(scene, ALL_RANKS, INCIDENT(1, CUDA_ERROR));
	assert_string_equal(scene__query(scene, "SELECT waiters || suspects FROM verdicts"),
			    "[1,2][0]");
}

static void an_illegal_access_names_its_phase(void **state)
{
	struct scene *scene = after_two_calls(state);

	scene__begin(scene, RANK(2), 'd', 1, 0);
	eptrace_ring__cuda_error(scene->actors[2].ring, 700, "cudaStreamSynchronize");
	scene__save(scene, ALL_RANKS, INCIDENT(1, CUDA_ERROR));
	assert_string_equal(scene__verdicts(scene), "illegal-access [2] 3 proven");
	assert_string_equal(scene__query(scene, "SELECT open_phase FROM ranks WHERE error"),
			    "receive");
}

static void a_late_rank_outranks_a_hazard_that_did_no_harm(void **state)
{
	struct scene *scene = scene__open(state, (struct scene_opts){ .host_only = true });

	scene__call(scene, 'd', 1, 1);
	scene__call(scene, 'd', 2, 1);
	scene__time_out_on(scene, 0);
	scene__save(scene, ALL_RANKS, INCIDENT(1, HANG));
	assert_string_equal(scene__verdicts(scene), "late-rank [0] 3 proven");
	assert_string_equal(
		scene__query(scene,
			     "SELECT kind FROM findings WHERE NOT observed AND caused_by IS NULL"),
		"handle-aliasing");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENE_TEST(a_rank_that_died_before_the_timeouts_is_dead),
		SCENE_TEST(a_rank_that_was_killed_after_them_was_late),
		SCENE_TEST(those_that_the_launcher_kills_next_are_victims),
		SCENE_TEST(a_shutdown_in_mid_call_is_no_fault),
		SCENE_TEST(an_enqueued_kernel_that_never_began_is_starved),
		SCENE_TEST(a_call_that_is_still_compiling_is_late),
		SCENE_TEST(a_rank_that_closed_its_group_early_skipped_calls),
		SCENE_TEST(an_awaited_rank_without_a_dump_is_only_a_suspect),
		SCENE_TEST(a_trap_with_no_wait_marks_a_suspect),
		SCENE_TEST(an_illegal_access_names_its_phase),
		SCENE_TEST(a_late_rank_outranks_a_hazard_that_did_no_harm),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
