/* A CUDA core dump in; out comes the table core_kernels. */
#ifndef ANALYZER_READ_CORE_CORE_H
#define ANALYZER_READ_CORE_CORE_H

#include "analyzer/read/input/input.h"

/* Any ELF core file is recognized, so that one of a CPU is refused as such. */
bool core__recognize(struct input *input);
void core__read(struct input *input);

#endif
