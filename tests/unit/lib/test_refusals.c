/* What makes no sense is refused by name, and harms nothing. */
#include "rig.h"

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define RANKS 4U

static struct epref_config ordinary(void)
{
	return (struct epref_config){
		.size = sizeof(struct epref_config),
		.experts = 16,
		.hidden = 64,
		.max_tokens = 8,
		.max_topk = 2,
	};
}

static void assert_refused(struct epref_config config, const char *words)
{
	assert_int_equal(epref_config__resolve(&config, EPREF_CPU, RANKS), -EINVAL);
	if (!strstr(epref_last_error(), words))
		fail_msg("'%s' lacks '%s'", epref_last_error(), words);
}

/* Checks the refusal of an ordinary config after a statement has changed it. */
#define ASSERT_REFUSED(change, words)                    \
	do {                                             \
		struct epref_config config = ordinary(); \
		(change);                                \
		assert_refused(config, words);           \
	} while (0)

static void assert_resolves(struct epref_config config, const char *algorithm, const char *layout)
{
	assert_int_equal(epref_config__resolve(&config, EPREF_CPU, RANKS), 0);
	assert_string_equal(epref_algorithm__name(config.algorithm), algorithm);
	assert_string_equal(epref_layout__name(config.layout), layout);
}

static int clear_environment(void **state)
{
	(void)state;
	return unsetenv("EPREF_ALGO") || unsetenv("EPREF_LAYOUT");
}

static void the_environment_chooses_what_the_config_leaves_open(void **state)
{
	struct epref_config config = ordinary();

	(void)state;
	assert_resolves(config, "ll", "rank-major");
	setenv("EPREF_ALGO", "ht", 1);
	assert_resolves(config, "ht", "flat");
	setenv("EPREF_LAYOUT", "token-major", 1);
	assert_refused(config, "ht has no layout token-major");
	config.algorithm = EPREF_LOW_LATENCY;
	assert_resolves(config, "ll", "token-major");
	setenv("EPREF_LAYOUT", "diagonal", 1);
	assert_refused(config, "EPREF_LAYOUT is 'diagonal'");
	config.layout = EPREF_EXPERT_MAJOR;
	assert_resolves(config, "ll", "expert-major");
}

static void senseless_configs_are_named(void **state)
{
	(void)state;
	ASSERT_REFUSED(config.size = 0, "size");
	ASSERT_REFUSED(config.layout = EPREF_FLAT, "ll has no layout flat");
	ASSERT_REFUSED(config.transport = EPREF_NCCL, "nccl needs the cuda back end");
	ASSERT_REFUSED(config.experts = 6, "6 experts");
	ASSERT_REFUSED(config.hidden = 100, "multiple of 8");
	ASSERT_REFUSED(config.max_topk = 17, "top-k");
	ASSERT_REFUSED(config.max_tokens = 0, "max_tokens");
	ASSERT_REFUSED(config.max_tokens = UINT32_MAX, "max_tokens");
	ASSERT_REFUSED(config.init_padding = true, "rank-major has no padding");
	ASSERT_REFUSED(config.protocol = "hope", "no protocol 'hope'");
	ASSERT_REFUSED((config.protocol = "tagged", config.max_tokens = 65535), "up to 65534");
	ASSERT_REFUSED((config.algorithm = EPREF_HIGH_THROUGHPUT, config.masking = true),
		       "masking");
}

static void faults_that_cannot_occur_are_named(void **state)
{
	struct epref_faults faults = { .kind = EPREF_LATE_CLEAN, .call = 1 };

	(void)state;
	ASSERT_REFUSED((config.faults = &faults, config.transport = EPREF_PROXY),
		       "late-clean needs the transport direct");
	ASSERT_REFUSED((config.faults = &faults, config.algorithm = EPREF_HIGH_THROUGHPUT),
		       "late-clean needs the algorithm ll");
	faults.rank = RANKS;
	ASSERT_REFUSED(config.faults = &faults, "a rank below 4");
	faults.kind = EPREF_HOG;
	ASSERT_REFUSED(config.faults = &faults, "hog needs the cuda back end");
	faults = (struct epref_faults){ .gate_count = 1, .gates[0].until.rank = RANKS };
	ASSERT_REFUSED(config.faults = &faults, "gate 0");
}

static int make_bad_calls(struct rig *rig)
{
	struct batch *batch = &rig->batches[0];
	struct epref_dispatch dispatch = batch->dispatch;
	struct epref_combine combine = batch->combine;
	struct epref_handle *handle;

	REQUIRE(epref_handle__create(rig->group, rig->config.max_topk + 1, &handle) == -EINVAL);
	REQUIRE(epref_handle__dispatch(batch->handle, &dispatch) == -EINVAL);
	REQUIRE(epref_handle__complete(batch->handle) == -EINVAL);
	batch->routing.tokens = rig->config.max_tokens + 1;
	REQUIRE(epref_handle__route(batch->handle, &batch->routing) == 0);
	REQUIRE(epref_handle__dispatch(batch->handle, &dispatch) == -E2BIG);
	REQUIRE(rig__load(rig, batch, 0) == 0);
	dispatch.rows++;
	REQUIRE(epref_handle__dispatch(batch->handle, &dispatch) == -EINVAL);
	combine.weights = NULL;
	REQUIRE(epref_handle__combine(batch->handle, &combine) == -EINVAL);
	combine = batch->combine;
	combine.send_only = true;
	REQUIRE(epref_handle__combine(batch->handle, &combine) == -EINVAL);
	return rig__round_trip(rig, batch, 1);
}

static void a_refused_call_leaves_the_group_usable(void **state)
{
	struct trial trial = {
		.ranks = 2,
		.config.algorithm = EPREF_HIGH_THROUGHPUT,
		.body = make_bad_calls,
	};

	(void)state;
	assert_int_equal(trial__run(&trial), 0);
}

static int create_with_one_bad_config(const struct epref_network *network, void *argument)
{
	struct epref_config config = ordinary();
	struct epref_stream *stream;
	struct epref_group *group;
	int err;

	(void)argument;
	config.hidden += network->rank == 2;
	REQUIRE(epref_stream__open(test_backend(), 0, &stream) == 0);
	err = epref_group__create(stream, network, &config, &group);
	epref_stream__close(stream);
	REQUIRE(err == -EINVAL && !group);
	REQUIRE(strstr(epref_last_error(), network->rank == 2 ? "hidden" : "rank 2 failed"));
	return 0;
}

static void a_group_fails_on_all_ranks_or_on_none(void **state)
{
	(void)state;
	assert_int_equal(thread_network__run(RANKS, create_with_one_bad_config, NULL), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(the_environment_chooses_what_the_config_leaves_open,
						clear_environment, clear_environment),
		cmocka_unit_test(senseless_configs_are_named),
		cmocka_unit_test(faults_that_cannot_occur_are_named),
		cmocka_unit_test(a_refused_call_leaves_the_group_usable),
		cmocka_unit_test(a_group_fails_on_all_ranks_or_on_none),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
