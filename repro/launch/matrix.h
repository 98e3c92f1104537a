/* Tries each algorithm, layout and transport in processes of its own, and prints which work. */
#ifndef REPRO_LAUNCH_MATRIX_H
#define REPRO_LAUNCH_MATRIX_H

#include "repro/launch/request.h"
#include "repro/launch/status.h"

/* The plan is not resolved: whatever it names is held fixed. The folder `out` exists. */
enum repro_status matrix__run(const struct request *request);

#endif
