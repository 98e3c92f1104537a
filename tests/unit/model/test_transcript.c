/* From a rank's recorded launches to a sequence. */
#include "model_support.h"

#include "repro/model/transcript.h"

#define NAMES 32

static struct recorded_launch call(uint64_t number, char verb, uint32_t handle)
{
	uint8_t phases = verb == 'r'  ? PROTOCOL_RECV
			 : verb < 'a' ? PROTOCOL_SEND
				      : PROTOCOL_BOTH_PHASES;

	return (struct recorded_launch){
		.call = number,
		.step = { .op = verb == 'c' || verb == 'C', .phases = phases, .handle = handle },
	};
}

static struct recorded_launch replayed(struct recorded_launch launch, uint32_t capture, bool begins)
{
	launch.capture = capture;
	launch.begins_replay = begins;
	return launch;
}

static struct calls transcribe(const struct recorded_launch *launches, size_t count,
			       int64_t first_call)
{
	struct transcript *transcript = transcript__new(NAMES);
	struct calls calls;

	for (size_t i = 0; i < count; i++)
		assert_int_equal(transcript__add(transcript, launches[i]), 0);
	assert_int_equal(transcript__finish(transcript, &calls), first_call);
	return calls;
}

static void splits_and_barriers_keep_their_places(void **state)
{
	struct recorded_launch launches[] = {
		call(1, 'D', 0),
		call(2, 'd', 30),
		call(1, 'r', 0),
		call(3, 'C', 0),
	};

	(void)state;
	launches[3].after_barrier = true;

	struct calls calls = transcribe(launches, LENGTH(launches), 1);

	assert_calls(&calls, "DA d31 rA ; CA rA");
	assert_int_equal(calls.steps[2].calls_back, 1);
	calls__release(&calls);
}

static void a_wrapped_ring_starts_after_an_even_number_of_calls(void **state)
{
	const struct recorded_launch launches[] = {
		call(5, 'd', 0),   call(99, 'r', 0),  call(100, 'c', 0),
		call(101, 'd', 1), call(102, 'c', 1),
	};
	struct calls calls = transcribe(launches, LENGTH(launches), 101);

	(void)state;
	assert_calls(&calls, "dB cB");
	calls__release(&calls);
}

static void replays_repeat_their_capture(void **state)
{
	const struct recorded_launch launches[] = {
		replayed(call(7, 'c', 0), 1, false),
		replayed(call(8, 'd', 0), 1, true),
		replayed(call(9, 'd', 0), 1, true),
		replayed(call(10, 'd', 0), 1, true),
		call(11, 'c', 0),
		replayed(call(12, 'd', 0), 1, true),
		replayed(call(13, 'd', 0), 1, true),
		replayed(call(14, 'd', 0), 2, true),
	};
	struct calls calls = transcribe(launches, LENGTH(launches), 9);

	(void)state;
	assert_calls(&calls, "[dA]2 cA [dA]2 [dA]1");
	assert_int_equal(calls.steps[2].repeats, 1);
	assert_int_equal(calls.steps[3].repeats, 0);
	assert_int_equal(calls__numbered(&calls), 6);
	calls__release(&calls);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(splits_and_barriers_keep_their_places),
		cmocka_unit_test(a_wrapped_ring_starts_after_an_even_number_of_calls),
		cmocka_unit_test(replays_repeat_their_capture),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
