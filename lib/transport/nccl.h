/* The nccl transport: ncclSend and ncclRecv move whole runs between two launches of a call. */
#ifndef LIB_TRANSPORT_NCCL_H
#define LIB_TRANSPORT_NCCL_H

#include "lib/runtime/peers.h"

struct nccl_link;

/* Collective. Loads $EPREF_NCCL_LIBRARY, or else libnccl.so.2. */
int nccl_link__open(struct epref_stream *stream, const struct peers *peers,
		    struct nccl_link **link);

/* Accepts NULL. */
void nccl_link__close(struct nccl_link *link);

/* Enqueues the exchange of what the send launch with these arguments has staged. */
int nccl_link__exchange(struct nccl_link *link, const struct launch_args *args);

#endif
