/* Puts a group's configuration, and what is known of the library, into its ring. */
#ifndef TRACER_ATTACH_SHIM_FACTS_H
#define TRACER_ATTACH_SHIM_FACTS_H

#include "tracer/attach/shim/group.h"

void facts__add(const struct group *group);

#endif
