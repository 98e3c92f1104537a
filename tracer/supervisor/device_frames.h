/* Brings the frames of a device ring from the GPU's memory into its file. */
#ifndef TRACER_SUPERVISOR_DEVICE_FRAMES_H
#define TRACER_SUPERVISOR_DEVICE_FRAMES_H

#include "tracer/supervisor/watch.h"

/*
 * Asks the rank to copy them. If it cannot, and is no healthy rank, this process makes a CUDA
 * context and keeps it, so it should be a short-lived one. Returns whether the file has them.
 */
bool device_frames__fetch(const struct watch *watch);

#endif
