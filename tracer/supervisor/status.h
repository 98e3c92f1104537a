/* What `eptrace status` shows. */
#ifndef TRACER_SUPERVISOR_STATUS_H
#define TRACER_SUPERVISOR_STATUS_H

#include <stdio.h>

/* Prints the rings at or below `path`. Counts those and idle supervisors, or gives -errno. */
int status__print(const char *path, FILE *out);

#endif
