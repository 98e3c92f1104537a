/* Finds the functions that the shim stands in front of, however their library was loaded. */
#ifndef TRACER_ATTACH_SHIM_LOADER_H
#define TRACER_ATTACH_SHIM_LOADER_H

#include <stdbool.h>
#include <stddef.h>

#define SHIM_EXPORT __attribute__((visibility("default")))

/* dlsym() as it would answer without the shim's own. */
void *loader__dlsym(void *handle, const char *name);

/* The first definition of `name` outside the shim, also in a library loaded with RTLD_LOCAL. */
void *loader__find(const char *name);

/* The file that holds `address`, or "". */
const char *loader__path_of(const void *address);

/* Copies the path of the first loaded file that has `part` in it. */
bool loader__find_path(const char *part, char *path, size_t size);

#endif
