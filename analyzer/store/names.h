/* The database's words for the numbers of eptrace/format.h. NULL for one that is not known. */
#ifndef ANALYZER_STORE_NAMES_H
#define ANALYZER_STORE_NAMES_H

#include <stdint.h>

const char *names__record_kind(uint32_t kind);
const char *names__host_kind(uint32_t kind);
const char *names__op(uint32_t op);
const char *names__phases(uint32_t phases);
const char *names__layout(uint32_t layout);
const char *names__dtype(uint32_t dtype);
const char *names__process_state(uint32_t state);

#endif
