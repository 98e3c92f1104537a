/* Verdicts on jobs of four ranks that use NCCL and no EP library. Rank 2 is the odd one. */
#include "tests/unit/analyzer/streams.h"

#include "base/array.h"

#define ODD RANK(2)

/* A hang: what the others and the odd rank launched after a healthy step, and what is said of it.
 */
static const struct hang {
	const char *name, *others, *odd, *verdict, *words;
} hangs[] = {
	{ "a kernel spins", "gemm all-reduce*", "^spin* all-reduce", "stuck-kernel [2] proven",
	  "in spin, while ranks 0, 1 and 3 waited for it in NCCL all-reduce 2" },
	{ "the last kernel launched says nothing", "gemm all-reduce* add",
	  "gemm spin* gemm all-reduce add", "stuck-kernel [2] proven",
	  "in this order: gemm (2 launches), spin, while" },
	{ "a long list is cut", "all-reduce*", "a* b c d e f g h i j k l m n all-reduce",
	  "stuck-kernel [2] proven", "j, k, and 3 more," },
	{ "a list has no template arguments", "all-reduce*", "add<1,2>* spin add<3,4> all-reduce",
	  "stuck-kernel [2] proven", "order: add (2 launches), spin, while" },
	{ "a lone kernel keeps them", "all-reduce*", "add<1,2>* all-reduce",
	  "stuck-kernel [2] proven", "in add<1,2>, while" },
	{ "a kernel spins ahead of NCCL's own stream", "gemm @1 wait/0 all-reduce* @0 wait/1* add",
	  "spin* @1 wait/0* all-reduce @0 wait/1 add", "stuck-kernel [2] proven", "in spin," },
	{ "a kernel spins and the host waits for it", "all-reduce*", "spin*",
	  "stuck-kernel [2] likely", "not yet enqueued" },
	{ "a node spins", "[ gemm all-reduce* add ]", "[ gemm spin* all-reduce add ]",
	  "stuck-kernel [2] proven", "gemm, spin, while" },
	{ "a node spins behind a collective", "[ all-reduce spin all-reduce* ]",
	  "[ all-reduce spin* all-reduce ]", "stuck-kernel [2] likely", "in all-reduce 2 instead" },
	{ "a node spins in a graph with branches", "[| spin all-reduce* ]", "[| spin* all-reduce ]",
	  "stuck-kernel [2] likely", "has branches" },
	{ "a graph without marks does not tell", "[? spin all-reduce* ]", "[? spin* all-reduce ]",
	  "inconclusive", "spin, all-reduce" },
	{ "a kernel spins beside a persistent one", "all-reduce*", "@2 server* @0 spin* all-reduce",
	  "stuck-kernel [2] proven", "in spin," },
	{ "a kernel holds up another communicator first", "all-reduce/8/2 all-reduce*",
	  "all-reduce/8/2 spin* all-reduce", "stuck-kernel [2] proven", "in spin," },
	{ "a kernel holds up a send", "receive/8/1/2*", "spin* send/8/1/0 send/8/1/1 send/8/1/3",
	  "stuck-kernel [2] proven", "NCCL receive 1" },

	{ "another kind", "gemm all-reduce*", "gemm all-gather*", "collective-order [2] proven",
	  "rank 2 in NCCL all-gather 2" },
	{ "another size", "gemm all-reduce*", "gemm all-reduce/512*", "collective-order [2] proven",
	  "512 bytes" },
	{ "another root", "broadcast/8/0/0*", "broadcast/8/0/1*", "collective-order [2] proven",
	  "root 1" },
	{ "another kind in a graph", "[ gemm all-reduce* ]", "[ gemm all-gather* ]",
	  "collective-order [2] proven", "all-gather 2" },
	{ "another kind that got through", "all-reduce*", "broadcast all-reduce*",
	  "collective-order [2] proven", "broadcast 2" },
	{ "a barrier in place of the collective", "gemm all-reduce*", "gemm fill all-reduce/4*",
	  "collective-order [2] proven", "4 bytes" },
	{ "a lone one beside an unknown library", "^exchange* all-reduce", "all-gather* exchange",
	  "collective-order [2] proven", "yet to begin: rank 2 in NCCL all-gather 2" },
	{ "a lone one like the next of the others", "^exchange* all-reduce", "all-reduce* exchange",
	  "stuck-kernel [0,1,3] likely", "may itself be waiting for rank 2" },
	{ "two communicators in opposite order", "all-reduce/8/0* all-reduce/8/1",
	  "all-reduce/8/1* all-reduce/8/0", "collective-order [2] proven", "queued behind" },
	{ "the same on NCCL's own streams",
	  "@1 all-reduce/8/0* @0 wait/1* @2 wait/0* all-reduce/8/1",
	  "@2 all-reduce/8/1* @0 wait/2* @1 wait/0* all-reduce/8/0", "collective-order [2] proven",
	  "queued behind" },
	{ "a lone all-reduce that the host waits for", "all-reduce*", "all-reduce/64/1*",
	  "collective-order [2] likely", "of the 4-rank communicator b0000000" },

	{ "a skipped step ends in the barrier", "gemm all-reduce*", "fill all-reduce/4*",
	  "rank-desync [2] likely", "final barrier" },
	{ "a skipped replay ends in the barrier", "[ fill all-reduce* ]", "fill all-reduce/4*",
	  "rank-desync [2] likely", "final barrier" },
	{ "a skipped step ends in destroying", "gemm all-reduce*", "close",
	  "rank-desync [2] likely", "all-reduce 2" },

	{ "a rank sleeps", "gemm all-reduce*", "", "late-rank [2] proven", "all-reduce 2" },
	{ "a rank sleeps before a replay", "[ gemm all-reduce* ]", "", "late-rank [2] proven",
	  "all-reduce 2" },
	{ "a rank sleeps beside its persistent kernel", "all-reduce all-reduce*",
	  "@2 server* @0 all-reduce", "late-rank [2] proven", "all-reduce 3" },
	{ "a rank sleeps beside everyone's persistent kernel", "@2 server* @0 all-reduce*",
	  "@2 server*", "late-rank [2] proven", "all-reduce 2" },
	{ "a rank sleeps with a receive posted early", "all-reduce*", "@1 receive/8/1/0* @0 gemm",
	  "late-rank [2] proven", "all-reduce 2" },

	{ "all are in one collective", "all-reduce*", "all-reduce*", "inconclusive", "all-reduce" },
	{ "all are in one kernel", "spin* all-reduce", "spin* all-reduce", "inconclusive", "spin" },
	{ "something unseen holds the collective", "all-reduce*", "@1 ^copy @0 wait/1* all-reduce",
	  "inconclusive", "" },
	{ "stages idle in a receive", "receive/8/1/2* gemm", "", "clean", "" },
	{ "ranks idle in a broadcast", "broadcast/8/1/2* gemm", "", "clean", "" },
};

static struct scene *after_a_step(void **state)
{
	struct scene *scene =
		scene__open(state, (struct scene_opts){ .ranks = 4, .no_group = true });

	streams__play(scene, ALL_RANKS, "gemm all-reduce");
	return scene;
}

static struct scene *play(void **state, const char *others, const char *odd)
{
	struct scene *scene = after_a_step(state);

	streams__play(scene, ~ODD, others);
	streams__play(scene, ODD, odd);
	return scene;
}

static void hang(struct scene *scene, uint32_t ranks)
{
	scene__pass(scene, 60 * SECOND_NS);
	scene__save(scene, ranks, INCIDENT(1, HANG));
}

static struct eptrace_snapshot ended(uint32_t incident, uint32_t trigger, int signal)
{
	return (struct eptrace_snapshot){
		.incident = incident,
		.trigger = trigger,
		.process_state = signal ? EPTRACE_PROCESS_KILLED : EPTRACE_PROCESS_EXITED,
		.exit_code = signal,
	};
}

static void end_well(struct scene *scene)
{
	scene__pass(scene, SECOND_NS);
	streams__play(scene, ALL_RANKS, "close");
	scene__save(scene, ALL_RANKS, ended(0, EPTRACE_ON_EXIT, 0));
}

static void a_hang_reads_as_what_it_is(void **state)
{
	const struct hang *row = *state;

	assert_int_equal(scene__set_up(state), 0);
	hang(play(state, row->others, row->odd), ALL_RANKS);
	streams__expect(*state, row->verdict, row->words);
}

static void exact_names_the_node_of_a_graph_without_marks(void **state)
{
	struct scene *scene = play(state, "[? all-reduce gemm spin add all-reduce* ]",
				   "[? all-reduce gemm spin* add all-reduce ]");

	streams__running(scene, ~ODD, "all-reduce");
	streams__running(scene, ODD, "spin");
	hang(scene, ALL_RANKS);
	streams__expect(scene, "stuck-kernel [2] proven", "in spin,");
}

static void a_hang_timeout_may_be_shorter_than_a_second(void **state)
{
	struct scene *scene = play(state, "all-reduce*", "spin* all-reduce");

	scene__pass(scene, SECOND_NS / 4);
	scene__save(scene, ALL_RANKS, INCIDENT(1, HANG));
	streams__expect(scene, "stuck-kernel [2] proven", "in spin,");
}

static void all_sides_of_a_mismatch_wait(void **state)
{
	hang(play(state, "[ all-reduce* add ]", "[ all-gather* ]"), ALL_RANKS);
	assert_string_equal(scene__query(*state, "SELECT waiters FROM verdicts"), "[0,1,2,3]");
}

static void stop_after_a_minute_in(void **state, const char *script)
{
	struct scene *scene = play(state, script, script);

	scene__pass(scene, 60 * SECOND_NS);
	scene__save(scene, ALL_RANKS, INCIDENT(0, SIGTERM));
}

static void a_job_that_stood_in_an_unknown_library_is_not_clean(void **state)
{
	stop_after_a_minute_in(state, "^exchange* ^gemm");
	streams__expect(*state, "inconclusive", "at exchange");
}

static void one_that_is_stopped_in_its_persistent_kernel_is(void **state)
{
	stop_after_a_minute_in(state, "fill ^server*");
	streams__expect(*state, "clean", "");
}

static void two_against_two_have_no_majority(void **state)
{
	struct scene *scene = after_a_step(state);

	streams__play(scene, RANK(0) | RANK(1), "all-reduce*");
	streams__play(scene, RANK(2) | RANK(3), "all-gather*");
	hang(scene, ALL_RANKS);
	streams__expect(scene, "collective-order [0,1,2,3] likely", "No side is the majority");
}

static void a_rank_that_waits_for_the_stuck_one_is_a_victim(void **state)
{
	struct scene *scene = after_a_step(state);

	streams__play(scene, RANK(0) | RANK(1), "all-reduce/8/2 all-reduce*");
	streams__play(scene, RANK(2), "spin* all-reduce/8/2 all-reduce");
	streams__play(scene, RANK(3), "all-reduce/8/2* gemm all-reduce");
	hang(scene, ALL_RANKS);
	streams__expect(scene, "stuck-kernel [2] proven", "in spin,");
	assert_string_equal(scene__query(scene, "SELECT count(*) FROM findings"), "1");
}

static void ranks_that_stall_in_a_collective_are_not_late_for_the_next(void **state)
{
	struct scene *scene = after_a_step(state);

	streams__play(scene, RANK(0) | RANK(1), "all-reduce/8/2 all-reduce*");
	streams__play(scene, RANK(2) | RANK(3), "all-reduce/8/2*");
	hang(scene, ALL_RANKS);
	streams__expect(scene, "inconclusive", "Ranks 2 and 3 had stood");
}

static void two_ranks_that_both_receive_first_are_deadlocked(void **state)
{
	struct scene *scene = after_a_step(state);

	streams__play(scene, RANK(0), "receive/8/1/1* send/8/1/1");
	streams__play(scene, RANK(1), "receive/8/1/0* send/8/1/0");
	hang(scene, ALL_RANKS);
	streams__expect(scene, "collective-order [0,1] likely", "receive 1");
}

static void a_whole_pipeline_may_idle(void **state)
{
	struct scene *scene = after_a_step(state);

	streams__play(scene, RANK(1), "receive/8/1/0* gemm send/8/1/2");
	streams__play(scene, RANK(2), "receive/8/1/1* gemm send/8/1/3");
	streams__play(scene, RANK(3), "receive/8/1/2* gemm");
	hang(scene, ALL_RANKS);
	streams__expect(scene, "clean", "No rank hung");
}

static void a_missing_rank_is_not_named_by_its_number_in_the_communicator(void **state)
{
	struct scene *scene = play(state, "all-reduce*", "");

	hang(scene, ~ODD);
	streams__expect(scene, "inconclusive", "Ranks 0, 1 and 3");
	assert_non_null(
		strstr(scene__query(scene, "SELECT needs FROM verdicts"), "dump of rank 2"));
}

static void an_illegal_access_names_the_rank_and_its_kernels(void **state)
{
	struct scene *scene = play(state, "gemm all-reduce*", "gemm scatter* all-reduce add");

	streams__fail(scene, 2, 700);
	scene__save(scene, ODD, INCIDENT(1, CUDA_ERROR));
	scene__save(scene, ~ODD, INCIDENT(1, PEER));
	streams__expect(scene, "illegal-access [2] proven", "gemm, scatter.");
}

static void die(struct scene *scene, int signal)
{
	scene__save(scene, ODD,
		    ended(signal != 0, signal ? EPTRACE_ON_DEATH : EPTRACE_ON_EXIT, signal));
	scene__pass(scene, (signal ? 2 : 60) * SECOND_NS);
	scene__save(scene, ~ODD, signal ? INCIDENT(1, PEER) : INCIDENT(1, HANG));
}

static void a_killed_rank_is_dead(void **state)
{
	die(play(state, "all-reduce*", "gemm*"), 9);
	streams__expect(*state, "dead-rank [2] proven", "signal 9");
}

static void so_is_one_that_was_killed_inside_the_collective(void **state)
{
	die(play(state, "all-reduce*", "all-reduce*"), 9);
	streams__expect(*state, "dead-rank [2] proven", "all-reduce 2");
}

static void a_rank_that_ends_normally_too_soon_is_a_desync(void **state)
{
	die(play(state, "all-reduce*", ""), 0);
	streams__expect(*state, "rank-desync [2] likely", "all-reduce 2");
}

/* The odd rank exits as the hang is dumped, and its last dump comes seconds after the signal. */
static void exit_and_be_stopped(void **state, uint64_t signal_after_ns)
{
	struct scene *scene = play(state, "all-reduce*", "");
	struct eptrace_snapshot let_go = ended(1, EPTRACE_ON_SIGTERM, 0);

	for (uint32_t rank = 0; rank < 4; rank++) {
		eptrace_ring__set_fact(scene->actors[rank].process_ring, "host", "node3");
		scene->actors[rank].clock_ns = scene->actors[3].clock_ns;
	}
	hang(scene, ALL_RANKS);
	scene__pass(scene, signal_after_ns);
	scene__save(scene, ~ODD, ended(1, EPTRACE_ON_SIGTERM, 15));
	scene__pass(scene, 3 * SECOND_NS);
	let_go.gone_ns = 3 * SECOND_NS + signal_after_ns;
	scene__save(scene, ODD, let_go);
}

static void so_is_one_that_the_signal_finds_long_exited(void **state)
{
	exit_and_be_stopped(state, SECOND_NS);
	streams__expect(*state, "rank-desync [2] likely", "all-reduce 2");
}

static void one_that_exits_on_the_signal_was_late(void **state)
{
	exit_and_be_stopped(state, SECOND_NS / 10);
	streams__expect(*state, "late-rank [2] proven", "all-reduce 2");
}

static void a_long_kernel_on_all_ranks_that_ends_is_clean(void **state)
{
	hang(play(state, "spin* all-reduce", "spin* all-reduce"), ALL_RANKS);
	end_well(*state);
	streams__expect(*state, "clean", "");
}

static void so_is_one_that_ends_a_little_later_on_one_rank(void **state)
{
	struct scene *scene = play(state, "spin*", "spin* all-reduce");

	scene__pass(scene, 58 * SECOND_NS);
	streams__play(scene, ~ODD, "all-reduce*");
	scene__pass(scene, 2 * SECOND_NS);
	scene__save(scene, ALL_RANKS, INCIDENT(1, HANG));
	end_well(scene);
	streams__expect(scene, "clean", "");
}

static void a_long_compile_on_one_rank_is_clean(void **state)
{
	hang(play(state, "all-reduce*", ""), ALL_RANKS);
	streams__play(*state, ODD, "load fused all-reduce");
	end_well(*state);
	streams__expect(*state, "clean", "");
}

static void a_rank_that_slept_and_woke_was_late(void **state)
{
	hang(play(state, "all-reduce*", ""), ALL_RANKS);
	streams__play(*state, ODD, "gemm all-reduce load");
	end_well(*state);
	streams__expect(*state, "late-rank [2] proven", "later");
}

static void ranks_that_are_copied_at_different_moments_are_clean(void **state)
{
	struct scene *scene = play(state, "all-reduce*", "gemm* all-reduce");

	scene__save(scene, ODD, ON_REQUEST);
	scene__pass(scene, 3 * SECOND_NS);
	streams__play(scene, ~ODD, "gemm all-reduce gemm all-reduce*");
	scene__pass(scene, 2 * SECOND_NS);
	scene__save(scene, ~ODD, ON_REQUEST);
	streams__expect(scene, "clean", "");
}

static void a_healthy_job_that_is_told_to_stop_is_clean(void **state)
{
	struct scene *scene = play(state, "all-reduce*", "gemm* all-reduce");

	scene__save(scene, ALL_RANKS, INCIDENT(0, SIGTERM));
	scene__save(scene, ODD, ended(0, EPTRACE_ON_DEATH, 15));
	scene__pass(scene, 3 * SECOND_NS);
	scene__save(scene, ~ODD, ended(0, EPTRACE_ON_DEATH, 15));
	streams__expect(scene, "clean", "");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENE_TEST(exact_names_the_node_of_a_graph_without_marks),
		SCENE_TEST(a_hang_timeout_may_be_shorter_than_a_second),
		SCENE_TEST(all_sides_of_a_mismatch_wait),
		SCENE_TEST(a_job_that_stood_in_an_unknown_library_is_not_clean),
		SCENE_TEST(one_that_is_stopped_in_its_persistent_kernel_is),
		SCENE_TEST(two_against_two_have_no_majority),
		SCENE_TEST(a_rank_that_waits_for_the_stuck_one_is_a_victim),
		SCENE_TEST(ranks_that_stall_in_a_collective_are_not_late_for_the_next),
		SCENE_TEST(two_ranks_that_both_receive_first_are_deadlocked),
		SCENE_TEST(a_whole_pipeline_may_idle),
		SCENE_TEST(a_missing_rank_is_not_named_by_its_number_in_the_communicator),
		SCENE_TEST(an_illegal_access_names_the_rank_and_its_kernels),
		SCENE_TEST(a_killed_rank_is_dead),
		SCENE_TEST(so_is_one_that_was_killed_inside_the_collective),
		SCENE_TEST(a_rank_that_ends_normally_too_soon_is_a_desync),
		SCENE_TEST(so_is_one_that_the_signal_finds_long_exited),
		SCENE_TEST(one_that_exits_on_the_signal_was_late),
		SCENE_TEST(a_long_kernel_on_all_ranks_that_ends_is_clean),
		SCENE_TEST(so_is_one_that_ends_a_little_later_on_one_rank),
		SCENE_TEST(a_long_compile_on_one_rank_is_clean),
		SCENE_TEST(a_rank_that_slept_and_woke_was_late),
		SCENE_TEST(ranks_that_are_copied_at_different_moments_are_clean),
		SCENE_TEST(a_healthy_job_that_is_told_to_stop_is_clean),
	};
	struct CMUnitTest rows[LENGTH_OF(hangs)];

	for (size_t i = 0; i < LENGTH_OF(hangs); i++)
		rows[i] = (struct CMUnitTest){ hangs[i].name, a_hang_reads_as_what_it_is, NULL,
					       scene__tear_down, (void *)&hangs[i] };
	return cmocka_run_group_tests(rows, NULL, NULL) + cmocka_run_group_tests(tests, NULL, NULL);
}
