/*
 * Gets a plan running. On every rank, the launcher starts eptrace-repro, which runs
 *
 *   eptrace run -- eptrace-rank
 *
 * and stays behind to hold the launcher off until all ranks have been dumped. With no launcher
 * around it, eptrace-repro first starts one around itself.
 */
#ifndef REPRO_LAUNCH_LAUNCH_H
#define REPRO_LAUNCH_LAUNCH_H

#include "repro/launch/request.h"
#include "repro/launch/status.h"

/* The plan is resolved, and the folder `out` exists. */
enum repro_status launch__run(const struct request *request);

#endif
