/* The verdicts on a library of each slot discipline, healthy and with faults. */
#include "tests/unit/analyzer/slot_job.h"

#include <stdio.h>

#define SAYS(name, ...)                                         \
	{                                                       \
		.discipline = EPTRACE_SLOTS_##name, __VA_ARGS__ \
	}
#define AT_LEAST EPTRACE_REGION_AT_LEAST
#define ADDS EPTRACE_REGION_ACCUMULATES
#define BARRIER EPTRACE_REGION_BARRIER

static const struct library libraries[] = {
	{ "two banks", FLAG, SAYS(CLEANED), .banks = 2 },
	{ "three banks", FLAG, SAYS(BY_FLAGS), .banks = 3 },
	{ "three banks, cleaned early", FLAG, SAYS(CLEANED), .banks = 3, .cleans_beyond = 1 },
	{ "eight banks", FLAG, SAYS(CLEANED), .banks = 8 },
	{ "split calls", FLAG, SAYS(CLEANED), .banks = 2, .split = true },
	{ "tags", TAG, SAYS(TAGGED, .tag_mask = ~0U << TAG_SHIFT), .banks = 2 },
	{ "reset", FLAG, SAYS(READER_RESET), .banks = 2 },
	{ "stored counter", RISING, SAYS(COUNTER, .flags = AT_LEAST), .banks = 1 },
	{ "counter in a tag", TAG, SAYS(TAGGED, .flags = AT_LEAST, .tag_mask = ~0U << TAG_SHIFT),
	  .banks = 1 },
	{ "added counter", ADD_ONE, SAYS(COUNTER, .flags = AT_LEAST | ADDS), .banks = 1 },
	{ "stored, by flags", RISING, SAYS(BY_FLAGS, .flags = BARRIER), .banks = 1 },
	{ "added, by flags", ADD_ONE, SAYS(BY_FLAGS, .flags = BARRIER | ADDS), .banks = 1 },
	{ "counter as a whole tag", RISING, SAYS(BY_FLAGS, .tag_mask = ~0U), .banks = 1 },
	{ "counter that does not say so", RISING, SAYS(BY_FLAGS), .banks = 1 },
	{ "two barriers", RISING, SAYS(BY_FLAGS, .flags = BARRIER), 1, 2, .barrier_records = true },
	{ "two added barriers", ADD_ONE, SAYS(COUNTER, .flags = AT_LEAST | ADDS), 1, 2,
	  .barrier_records = true },
	{ "two adds a poll", ADD_ONE, SAYS(COUNTER, .flags = AT_LEAST | ADDS), 1, .steps = 2 },
	{ "sum", ADD_ONE, SAYS(SUM, .flags = ADDS), .banks = 1 },
	{ "two sums", ADD_ONE, SAYS(SUM, .flags = ADDS), 1, 2, .barrier_records = true },
};

static const struct library equal_counter = { "equal", RISING, SAYS(COUNTER), .banks = 1 };
static const struct library unknown = { "unknown", FLAG, SAYS(OTHER), .banks = 2 };

/* Plays one job in a folder of its own. */
static const char *play(void **state, const struct library *library, bool probed, enum fault fault,
			unsigned evidence)
{
	static struct slot_job job;

	assert_int_equal(scene__tear_down(state) | scene__set_up(state), 0);
	slot_job__open(&job, state, library, probed);
	slot_job__run(&job, fault);
	print_message("%s\n", library->name);
	return slot_job__verdict(&job, evidence);
}

#define FOR_LIBRARIES(library)                            \
	for (const struct library *(library) = libraries; \
	     (library) < libraries + sizeof(libraries) / sizeof(*libraries); (library)++)

static void healthy_jobs_are_clean_and_every_poll_is_matched(void **state)
{
	FOR_LIBRARIES(library)
	{
		assert_string_equal(play(state, library, true, NO_FAULT, 0), "clean");
		assert_string_equal(scene__query(*state, "SELECT DISTINCT outcome FROM matches"),
				    "ok");
	}
}

static void a_slot_that_some_calls_leave_alone_is_no_fault(void **state)
{
	const struct library sparse = { "sparse", TAG, SAYS(BY_FLAGS, .tag_mask = ~0U << TAG_SHIFT),
					.banks = 2, .sparse = true };

	assert_string_equal(play(state, &sparse, true, NO_FAULT, WORDS), "clean");
	assert_string_equal(scene__query(*state, "SELECT DISTINCT outcome FROM matches"), "ok");
}

static void a_rank_that_stalls_between_its_signals_has_lost_none(void **state)
{
	FOR_LIBRARIES(library)
	{
		assert_string_equal(play(state, library, true, STALL, LATER_LOOK | WORDS),
				    "late-rank [1] 17 likely");
		assert_string_equal(scene__query(*state, "SELECT DISTINCT printf('%d %s %d', peer, "
							 "fate, proven) FROM waits"),
				    "1 unsent 1");
	}
}

static void a_loss_is_proven_only_by_a_later_reading_of_the_slot(void **state)
{
	FOR_LIBRARIES(library)
	{
		if (library->region.discipline == EPTRACE_SLOTS_SUM)
			continue;
		assert_string_equal(play(state, library, true, DROP, TIMEOUTS),
				    "lost-signal [1] 17 likely");
		/* With no late look, a word that must be equal may have been passed by. */
		if (library->region.tag_mask != UINT32_MAX)
			assert_string_equal(play(state, library, true, DROP, 0),
					    "lost-signal [1] 17 likely");
		assert_string_equal(play(state, library, true, DROP, LATER_LOOK),
				    "lost-signal [1] 17 proven");
		assert_string_equal(play(state, library, true, DROP, WORDS),
				    "lost-signal [1] 17 proven");
		assert_string_equal(scene__query(*state,
						 "SELECT summary GLOB '*an earlier call*' "
						 "FROM findings WHERE kind = 'lost-signal'"),
				    library->word == ADD_ONE ? "1" : "0");
	}
}

static void a_sum_does_not_tell_whose_part_was_lost(void **state)
{
	const struct library sum = { "sum", ADD_ONE, SAYS(SUM, .flags = ADDS), .banks = 1 };

	assert_memory_equal(play(state, &sum, true, DROP, LATER_LOOK | WORDS), "lost-signal [2]",
			    15);
	assert_string_equal(
		scene__query(*state, "SELECT confidence FROM findings WHERE kind = 'lost-signal'"),
		"likely");
}

static void a_signal_that_lies_in_its_slot_was_not_lost(void **state)
{
	assert_string_equal(play(state, &libraries[0], true, PAUSE, TIMEOUTS | WORDS),
			    "inconclusive");
	assert_string_equal(scene__query(*state, "SELECT fate FROM waits WHERE rank = 1"),
			    "unread");
}

static void a_wait_that_ends_long_before_its_timeout_shows_no_loss(void **state)
{
	static struct slot_job job;

	slot_job__open(&job, state, &libraries[0], true);
	for (uint32_t rank = 0; rank < RANKS; rank++)
		eptrace_ring__set_fact(job.scene->actors[rank].ring, "setting.timeout_ms",
				       "100000");
	slot_job__run(&job, PAUSE);
	assert_string_equal(slot_job__verdict(&job, TIMEOUTS), "inconclusive");
	assert_string_equal(scene__query(job.scene, "SELECT fate FROM waits WHERE rank = 1"),
			    "unread");
}

static void a_forgotten_clean_is_found_in_any_number_of_banks(void **state)
{
	for (uint32_t banks = 2; banks <= MAX_BANKS; banks++) {
		const struct library library = { "cleaned", FLAG, SAYS(CLEANED), .banks = banks };
		char call[8];

		assert_string_equal(play(state, &library, true, NO_CLEAN, LATER_LOOK),
				    "stale-generation [1] 18 proven");
		snprintf(call, sizeof(call), "%u", FAULTY_CALL + 1 - banks);
		assert_string_equal(
			scene__query(*state,
				     "SELECT sent_call FROM matches WHERE outcome = 'stale' "
				     "ORDER BY call LIMIT 1"),
			call);
	}
}

/* Rank 1 takes its peers' old words and runs ahead, so their resets erase its later signals. */
static void a_signal_that_its_reader_may_have_reset_is_not_lost(void **state)
{
	const struct library reset = { "reset", FLAG, SAYS(READER_RESET), .banks = 2 };

	assert_memory_equal(play(state, &reset, true, NO_CLEAN, LATER_LOOK | WORDS),
			    "stale-generation [1]", 20);
	assert_string_equal(scene__query(*state, "SELECT DISTINCT fate FROM waits"), "wiped");
}

static void an_unknown_discipline_has_no_fault_in_its_slots(void **state)
{
	assert_string_equal(play(state, &unknown, true, NO_FAULT, 0), "clean");
	play(state, &unknown, true, NO_CLEAN, LATER_LOOK | WORDS);
	assert_string_equal(scene__query(*state,
					 "SELECT kind FROM findings WHERE kind GLOB '*-signal' "
					 "OR kind = 'stale-generation'"),
			    "");
	assert_string_equal(play(state, &unknown, true, STALL, 0), "late-rank [1] 17 likely");
}

static void a_counter_that_is_polled_for_equality_can_be_passed(void **state)
{
	assert_memory_equal(play(state, &equal_counter, true, NO_FAULT, LATER_LOOK),
			    "overwritten-signal", 18);
	assert_string_equal(
		scene__query(*state, "SELECT confidence FROM findings WHERE caused_by IS NULL"),
		"proven");
}

static void signal_words_tell_whom_a_rank_without_probes_waits_for(void **state)
{
	static const char waits[] =
		"SELECT printf('%d for %s in %d', rank, peer || ' ' || fate, call) FROM waits";

	FOR_LIBRARIES(library)
	{
		if (library->rounds || library->steps ||
		    library->region.discipline == EPTRACE_SLOTS_SUM ||
		    library->region.discipline == EPTRACE_SLOTS_READER_RESET ||
		    (library->word == RISING && !library->region.discipline &&
		     !library->region.flags && !library->region.tag_mask))
			continue;
		play(state, library, false, NOT_BEGUN, WORDS);
		assert_string_equal(scene__query(*state, waits),
				    "0 for 1 unsent in 17; 2 for 1 unsent in 17");
	}
	play(state, &libraries[0], false, NOT_BEGUN, 0);
	assert_string_equal(scene__query(*state, waits),
			    "0 for  in 17; 1 for  in 17; 2 for  in 17");
}

static void signal_words_have_a_table(void **state)
{
	play(state, &libraries[0], false, NOT_BEGUN, WORDS);
	assert_string_equal(scene__query(*state, "SELECT printf('%d %d %d', bank, slot, value) "
						 "FROM signal_words WHERE rank = 2"),
			    "0 0 3; 0 1 0; 0 2 3; 1 0 0; 1 1 0; 1 2 0");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENE_TEST(healthy_jobs_are_clean_and_every_poll_is_matched),
		SCENE_TEST(a_slot_that_some_calls_leave_alone_is_no_fault),
		SCENE_TEST(a_rank_that_stalls_between_its_signals_has_lost_none),
		SCENE_TEST(a_loss_is_proven_only_by_a_later_reading_of_the_slot),
		SCENE_TEST(a_sum_does_not_tell_whose_part_was_lost),
		SCENE_TEST(a_signal_that_lies_in_its_slot_was_not_lost),
		SCENE_TEST(a_wait_that_ends_long_before_its_timeout_shows_no_loss),
		SCENE_TEST(a_forgotten_clean_is_found_in_any_number_of_banks),
		SCENE_TEST(a_signal_that_its_reader_may_have_reset_is_not_lost),
		SCENE_TEST(an_unknown_discipline_has_no_fault_in_its_slots),
		SCENE_TEST(a_counter_that_is_polled_for_equality_can_be_passed),
		SCENE_TEST(signal_words_tell_whom_a_rank_without_probes_waits_for),
		SCENE_TEST(signal_words_have_a_table),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
