/* What `eptrace doctor` says of each copy of NCCL EP. */
#ifndef ADAPTERS_NCCL_EP_CHECKUP_H
#define ADAPTERS_NCCL_EP_CHECKUP_H

#include "tracer/attach/checkup.h"

/* Returns whether a copy is at `place`. */
bool nccl_ep__check(struct checkup *checkup, const char *place);

#endif
