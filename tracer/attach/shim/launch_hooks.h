/*
 * Sees NCCL EP's launches of the kernels that it compiles, so that their probes can be bound
 * without CUPTI. Only that library's own calls to the driver are diverted.
 */
#ifndef TRACER_ATTACH_SHIM_LAUNCH_HOOKS_H
#define TRACER_ATTACH_SHIM_LAUNCH_HOOKS_H

void launch_hooks__install(const char *library_path);

#endif
