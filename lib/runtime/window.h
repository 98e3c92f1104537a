/* Zeroed memory of one size on every rank of a group, which peers may map. */
#ifndef LIB_RUNTIME_WINDOW_H
#define LIB_RUNTIME_WINDOW_H

#include "peers.h"

struct window;

enum window_place { WINDOW_ON_HOST, WINDOW_ON_GPU };

enum window_reach {
	WINDOW_PRIVATE,
	WINDOW_ON_SAME_HOST, /* maps those peers that are there */
	WINDOW_ON_ALL_RANKS,
};

/* Collective: it fails on all ranks or on none. */
int window__create(struct epref_stream *stream, const struct peers *peers, enum window_place place,
		   enum window_reach reach, size_t bytes, struct window **window);

/* Accepts NULL. */
void window__destroy(struct window *window);

/* Where kernels reach a rank's window; NULL if it is not mapped. */
char *window__address(const struct window *window, uint32_t rank);

/* Where host threads reach this rank's window, if it is on the host. */
char *window__host_address(const struct window *window);

#endif
