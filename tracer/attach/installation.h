/* Finds installed copies of NCCL and NCCL EP, without loading them. */
#ifndef TRACER_ATTACH_INSTALLATION_H
#define TRACER_ATTACH_INSTALLATION_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

struct package {
	const char *file;
	const char *variable;	   /* with which a user tells eptrace where it is */
	const char *home_variable; /* where NCCL EP's compiler looks for the package's headers */
	const char *wheel_folder;  /* below site-packages */
};

extern const struct package nccl_package;
extern const struct package nccl_ep_package;

/* `place` is the library itself, a folder that it was installed into, site-packages, or NULL. */
bool installation__find(const struct package *package, const char *place, char path[PATH_MAX]);

/*
 * The places where a job in this environment may get its libraries from, one a line: also those in
 * `named`, which ends with NULL. Asks `python` for its own. Returns text to free, or NULL.
 */
char *installation__places(char *const *named, const char *python);

#endif
