/* Makes the probing wrapper the JIT compiler of the processes that are started from here on. */
#ifndef TRACER_PTX_JIT_H
#define TRACER_PTX_JIT_H

#include "tracer/adapter/blocks.h"

#define PTX_WRAPPER_NAME "eptrace nvcc"			/* in its messages */
#define PTX_WRAPPER_PATH "libexec/eptrace/eptrace-nvcc" /* below the installed tree */

#define PTX_COMPILER_VARIABLE "EPTRACE_NVCC"   /* the user's compiler */
#define PTX_CACHE_VARIABLE "EPTRACE_CACHE_DIR" /* holds the probed kernels */
#define PTX_JITTER_VARIABLE "EPTRACE_JITTER"   /* a seed; if set, delays are compiled in */

/* Set where the shim has put the wrapper in nvcc's place: it tells only of what it cannot probe. */
#define PTX_UNASKED_VARIABLE "EPTRACE_NVCC_UNASKED"

/* As getenv(), but a variable that is empty counts as not set. */
const char *ptx_jit__variable(const char *name);

/* The user's own nvcc, never the wrapper: a path to free, or NULL if there is none. */
char *ptx_jit__find_compiler(const struct site_files *adapters);

/* Creates the cache folder if need be. Returns a path to free, or NULL with errno set. */
char *ptx_jit__cache_folder(const struct site_files *adapters);

/*
 * Sets this process's environment, given the wrapper's absolute path. Returns 0, or a negative
 * errno with nothing changed: -ENOENT if there is no compiler, and so nothing to wrap.
 * `probes_folder` is a name that changes with the probes, for a library that needs its own cache.
 */
int ptx_jit__install(const struct site_files *adapters, const char *wrapper,
		     const char *probes_folder);

#endif
