/* Where `eptrace dump` and `eptrace status` look for rings. */
#ifndef CLI_RING_PLACE_H
#define CLI_RING_PLACE_H

#include "cli/arguments.h"
#include "tracer/supervisor/session_folder.h"

#include <stdlib.h>

#define RING_PLACE_HELP                                                                           \
	"DIR is the --ring-dir of 'eptrace run', or one supervisor's folder in it. The default\n" \
	"is the supervisor that this command runs under, or else all of yours in /dev/shm.\n"

/* Takes the operand that the options have left, if any. Returns NULL after a usage error. */
static inline const char *ring_place__choose(const char *ring_dir, int argc, char **argv)
{
	const char *session = getenv(SESSION_VARIABLE);

	if (argc - optind + (ring_dir != NULL) > 1) {
		arguments__usage_error("takes one folder of rings");
		return NULL;
	}
	if (ring_dir || optind < argc)
		return ring_dir ? ring_dir : argv[optind];
	return session && *session ? session : session_folder__default_ring_dir();
}

#endif
