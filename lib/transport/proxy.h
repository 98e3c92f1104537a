/*
 * The proxy transport: a host thread takes the puts and signals that kernels post, carries them
 * over the caller's network, and applies those of its peers to the window, which is host memory.
 */
#ifndef LIB_TRANSPORT_PROXY_H
#define LIB_TRANSPORT_PROXY_H

#include "lib/runtime/backend.h"

struct proxy;

/* All of these must outlive the proxy. */
struct proxy_setup {
	const struct epref_network *network;
	struct proxy_queue *queues;
	char *window;
	size_t window_bytes;
	struct eptrace_ring *ring;
	const struct epref_faults *faults;
};

int proxy__start(const struct proxy_setup *setup, struct proxy **proxy);

/*
 * Once no kernel of any rank runs: waits until all that peers have posted has been delivered here.
 * All ranks must call it. Returns 0 or -ETIMEDOUT.
 */
int proxy__settle(struct proxy *proxy);

/* First sends what kernels have posted, as far as the network takes it. Accepts NULL. */
void proxy__stop(struct proxy *proxy);

#endif
