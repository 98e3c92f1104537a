/* The functions of NCCL EP's API that the shim stands in for. */
#ifndef TRACER_ATTACH_SHIM_WRAPPERS_H
#define TRACER_ATTACH_SHIM_WRAPPERS_H

/* The wrapper of that name, or NULL. */
void *wrappers__find(const char *wanted);

#endif
