/* The supervisor's socket and folder, in the test's working directory. */
#include "tracer/supervisor/session_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <unistd.h>

#include <cmocka.h>

static void shutdown_is_idempotent_and_leaves_no_file(void **state)
{
	static struct session_folder first;
	static struct session_folder second;

	(void)state;
	assert_int_equal(session_folder__create(&first, "rings", "name"), 0);
	assert_int_equal(session_folder__create(&second, "rings", "name"), -EADDRINUSE);
	session_folder__close(&second);
	session_folder__remove_if_unused(&first);
	assert_true(session_folder__has_supervisor(&first));

	session_folder__stop_listening(&first);
	assert_int_not_equal(faccessat(first.dir, SESSION_SOCKET, F_OK, 0), 0);

	/* A second shutdown must spare the socket of a successor. */
	assert_int_equal(session_folder__create(&second, "rings", "name"), 0);
	session_folder__stop_listening(&first);
	session_folder__close(&first);
	session_folder__close(&first);
	assert_true(session_folder__has_supervisor(&second));

	session_folder__stop_listening(&second);
	session_folder__remove_if_unused(&second);
	session_folder__close(&second);
	assert_int_equal(rmdir("rings"), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(shutdown_is_idempotent_and_leaves_no_file),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
