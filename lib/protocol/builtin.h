/* The protocols that come with the library. */
#ifndef LIB_PROTOCOL_BUILTIN_H
#define LIB_PROTOCOL_BUILTIN_H

#include "protocol.h"

/* Returns NULL if there is none of that name. */
const struct protocol *protocol__builtin(const char *name);

/* "parity, tagged, epoch" */
const char *protocol__builtin_names(void);

#endif
