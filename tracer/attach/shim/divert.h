/* Changes an entry in the table through which one library calls the functions of others. */
#ifndef TRACER_ATTACH_SHIM_DIVERT_H
#define TRACER_ATTACH_SHIM_DIVERT_H

/* Makes the loaded library at `path` call `replacement` in place of the function `name`. */
void divert__calls(const char *path, const char *name, void *replacement);

#endif
