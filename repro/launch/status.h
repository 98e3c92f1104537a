/* The exit statuses of eptrace-repro and of its ranks. */
#ifndef REPRO_LAUNCH_STATUS_H
#define REPRO_LAUNCH_STATUS_H

enum repro_status {
	REPRO_PASSED = 0,
	REPRO_FAILED = 1,  /* wrong data, or a fault */
	REPRO_REFUSED = 2, /* bad usage, or this machine cannot run it */
};

#endif
