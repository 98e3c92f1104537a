/* Ranks as threads of this process, joined by a struct epref_network. */
#ifndef TESTS_UNIT_LIB_THREAD_NETWORK_H
#define TESTS_UNIT_LIB_THREAD_NETWORK_H

#include <epref/epref.h>

/* Runs rank_main once for each rank, and returns how many of them returned anything but 0. */
uint32_t thread_network__run(uint32_t rank_count,
			     int (*rank_main)(const struct epref_network *network, void *argument),
			     void *argument);

/* Waits for all ranks, whatever state their streams are in. */
void thread_network__meet(const struct epref_network *network);

#endif
