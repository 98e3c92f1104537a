/* What `eptrace doctor` says of each copy of DeepEP. */
#ifndef ADAPTERS_DEEPEP_CHECKUP_H
#define ADAPTERS_DEEPEP_CHECKUP_H

#include "tracer/attach/checkup.h"

/* `place` is the extension, its package, or site-packages. Returns whether a copy is there. */
bool deepep__check(struct checkup *checkup, const char *place);

#endif
