/* One rank of a run, as a process of an MPI job. */
#ifndef REPRO_RANK_MPI_RANK_H
#define REPRO_RANK_MPI_RANK_H

#include "repro/launch/status.h"
#include "repro/rank/player.h"

/* Starts MPI, and returns the number of ranks. */
uint32_t mpi_rank__start(void);

/*
 * Plays the plan, says how it went, and returns the status of the whole job. Sets the GPU and the
 * networks of `setting` itself. After a fault it ends the process instead: nothing can be taken
 * down in good order beside a stuck kernel or a dead peer.
 */
enum repro_status mpi_rank__run(struct player_setting setting);

#endif
