/* Low-latency rounds of the installed NCCL EP, in a group of one rank. */
#ifndef BENCH_ROUNDS_NCCL_EP_ROUNDS_H
#define BENCH_ROUNDS_NCCL_EP_ROUNDS_H

#include "bench/rounds/rounds.h"

/* Makes a group that lasts as long as the process. */
struct round_graph *nccl_ep_rounds__capture(const struct workload *workload);

#endif
