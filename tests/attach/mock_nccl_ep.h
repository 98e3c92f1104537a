/* What the mock library and the job that calls it have in common. */
#ifndef TESTS_ATTACH_MOCK_NCCL_EP_H
#define TESTS_ATTACH_MOCK_NCCL_EP_H

#include "tracer/attach/nccl_ep_abi.h"

#define MOCK_COMM_MAGIC 0x0280028002800280ULL

/* The job fills this in by itself. */
struct nccl_comm {
	uint64_t start_magic;
	uint64_t other_fields[100];
	uint64_t socket_magic;
	uint64_t hash;
	int rank;
	int rank_count;
	int device;
	uint64_t end_magic;
};

/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define MOCK_DECLARE(name, parameters) __attribute__((visibility("default"))) int name parameters;
NCCL_EP_FUNCTIONS(MOCK_DECLARE)

#endif
