#include "tracer/attach/layers.h"

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

static const char *parsed(const char *text)
{
	unsigned layers = 0;

	return attach__parse_layers(text, &layers) == -EINVAL ? "refused"
							      : attach__layer_names(layers);
}

static void names_and_numbers_mean_the_same(void **state)
{
	(void)state;
	assert_string_equal(parsed("api"), "api");
	assert_string_equal(parsed("1,2"), "api,launch");
	assert_string_equal(parsed("3,launch"), "api,launch,device");
	assert_string_equal(parsed("all"), "api,launch,device");
	assert_string_equal(parsed("none"), "none");
}

static void other_layers_imply_the_shim(void **state)
{
	(void)state;
	assert_string_equal(parsed("launch"), "api,launch");
	assert_string_equal(parsed("device"), "api,device");
}

static void anything_else_is_refused(void **state)
{
	static const char *const texts[] = { "", "api,", ",api", "ap", "apis", "4", "none,api" };

	(void)state;
	for (size_t i = 0; i < sizeof(texts) / sizeof(texts[0]); i++)
		assert_string_equal(parsed(texts[i]), "refused");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names_and_numbers_mean_the_same),
		cmocka_unit_test(other_layers_imply_the_shim),
		cmocka_unit_test(anything_else_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
