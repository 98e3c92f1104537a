/* The id that all supervisors of a job arrive at, each by itself. */
#ifndef TRACER_SUPERVISOR_RUN_ID_H
#define TRACER_SUPERVISOR_RUN_ID_H

#include <stdint.h>

#define RUN_ID_VARIABLE "EPTRACE_RUN_ID"

/*
 * From EPTRACE_RUN_ID; else from the launcher's variables and the number of times that this rank
 * has started with the output folder `out`; else at random.
 */
uint64_t run_id__choose(const char *out);

#endif
