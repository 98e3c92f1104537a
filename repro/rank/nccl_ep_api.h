/* Finds and loads the user's NCCL EP, and the NCCL below it. */
#ifndef REPRO_RANK_NCCL_EP_API_H
#define REPRO_RANK_NCCL_EP_API_H

#include "repro/model/refusal.h"
#include "tracer/attach/nccl_ep_abi.h"

#include <eptrace/format.h>

#include <stdbool.h>

#define NCCL_PROPERTIES_MAGIC 0xcafebeefU

/* ncclCommProperties_t of NCCL 2.30. */
struct nccl_comm_properties {
	size_t size;
	uint32_t magic;
	uint32_t version;
	int32_t rank_and_devices[4];
	bool has_device_api;
	bool has_multimem;
	int32_t gin_type;
	int32_t lsa_teams;
	bool has_host_rma;
	int32_t railed_gin_type;
};

struct nccl_ep_api {
	NCCL_FUNCTIONS(NCCL_FUNCTION_POINTER)
	NCCL_EP_FUNCTIONS(NCCL_FUNCTION_POINTER)
	int (*ncclCommQueryProperties)(struct nccl_comm *comm,
				       struct nccl_comm_properties *properties);
	const char *(*ncclGetErrorString)(int result);
	/* NULL unless eptrace's shim is preloaded. */
	void (*eptrace_shim__event)(void *group, const struct eptrace_host_event *event);
};

/*
 * $EPTRACE_NCCL_EP and $EPTRACE_NCCL each name a library, or a folder that it was installed into;
 * without them the loader searches as usual. The libraries stay loaded.
 */
int nccl_ep_api__load(struct nccl_ep_api *api, struct refusal *failure);

#endif
