/* The network of one group, over MPI. Its waits sleep, since ranks may outnumber cores. */
#ifndef REPRO_RANK_MPI_NETWORK_H
#define REPRO_RANK_MPI_NETWORK_H

#include <epref/epref.h>

#include <mpi.h>

/* Collective over MPI_COMM_WORLD. Returns false if memory is short. */
bool mpi_network__open(struct epref_network *network);

/* Collective, once the group is destroyed. */
void mpi_network__close(struct epref_network *network);

/* Returns whether the request completed within `seconds`, which may be INFINITY. */
bool mpi_request__wait(MPI_Request *request, double seconds);

#endif
