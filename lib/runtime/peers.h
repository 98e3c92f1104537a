/* Who the ranks of a group are, and how they agree during set-up. */
#ifndef LIB_RUNTIME_PEERS_H
#define LIB_RUNTIME_PEERS_H

#include "backend.h"

struct peer {
	char host[128];	  /* name and boot id */
	char gpu[16];	  /* PCI address */
	uint64_t process; /* random, since containers reuse process ids */
	uint64_t nonce;	  /* random for each group */
	uint64_t window_bytes;
	uint32_t transport;
	bool scheduled;
	int32_t pid;
};

struct peers {
	struct epref_network network;
	struct peer all[EPREF_MAX_RANKS];
};

/* Collective. `own` comes with window_bytes, transport and scheduled set. */
int peers__introduce(struct peers *peers, const struct epref_stream *stream, struct peer own);

/* Collective. Tells the others of `err`, and if that is 0 returns the failure of any of them. */
int peers__poll_failures(const struct peers *peers, int err);

/* Collective. Returns 0 only if `err` is 0 on all ranks. */
static inline int peers__agree(const struct peers *peers, int err)
{
	int others_err = peers__poll_failures(peers, err);

	return err ? err : others_err;
}

/* Collective. */
int peers__allgather(const struct peers *peers, const void *mine, void *all, size_t bytes);

bool peers__share_host(const struct peers *peers, uint32_t rank);
bool peers__share_process(const struct peers *peers, uint32_t rank);
bool peers__share_gpu(const struct peers *peers, uint32_t rank);
bool peers__span_hosts(const struct peers *peers);

#endif
