/* mpirun or srun: the one that started this process, or one that it starts. */
#ifndef REPRO_LAUNCH_LAUNCHER_H
#define REPRO_LAUNCH_LAUNCHER_H

#include "repro/launch/words.h"

#include <stdint.h>

struct placement {
	uint32_t rank;
	uint32_t ranks; /* 0: no launcher started this process */
	bool one_host;
};

struct placement launcher__placement(void);

/* Makes this process look as if no launcher had started it, so that it can start one. */
void launcher__forget(void);

/* Begins a command that starts `ranks` copies of the words added next. `shell` may be NULL. */
void launcher__begin_command(struct words *command, const char *shell, uint32_t ranks);

#endif
