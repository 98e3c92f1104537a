/* What `eptrace dump` does. */
#ifndef TRACER_SUPERVISOR_DUMP_REQUEST_H
#define TRACER_SUPERVISOR_DUMP_REQUEST_H

#include "tracer/supervisor/recovery.h"

/*
 * Has the supervisors at or below `path` take snapshots, and takes those itself that no supervisor
 * will. Returns 0, or a negative errno if `path` cannot be read.
 */
int dump_request__run(const char *path, struct dump_report *report);

#endif
