/* Low-latency rounds of the installed NCCL EP, in a group of one rank. */
#ifndef BENCH_ROUNDS_NCCL_EP_ROUNDS_H
#define BENCH_ROUNDS_NCCL_EP_ROUNDS_H

#include "bench/rounds/rounds.h"

typedef struct round_graph *round_user(const struct workload *workload,
				       void (*enqueue)(void *context), void *context);

/* Each makes a group that lasts as long as the process. The first returns what `use` does. */
struct round_graph *nccl_ep_rounds__use(const struct workload *workload, round_user *use);
struct round_graph *nccl_ep_rounds__capture(const struct workload *workload);

#endif
