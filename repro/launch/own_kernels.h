/* Builds the reference library's kernels for a protocol file of the user's. */
#ifndef REPRO_LAUNCH_OWN_KERNELS_H
#define REPRO_LAUNCH_OWN_KERNELS_H

#include "repro/launch/request.h"

bool own_kernels__needed(const struct request *request);

/* Returns the path of a temporary fatbin to unlink and free, or NULL after printing why not. */
char *own_kernels__build(const struct request *request);

#endif
