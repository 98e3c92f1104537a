/*
 * A stand-in for NCCL and NCCL EP that moves no data, but launches kernels with the names and the
 * arguments of the build that it is compiled as. Variables:
 *
 *   MOCK_HOST_FIX  the parity belongs to the group, as in a v0.1.0 that its user has mended
 *   MOCK_RENAMED   the combine kernel has a name that the adapter does not know
 *   MOCK_PROBES    the operations whose kernels have probes: "d", "c" or "dc". A capital
 *                  letter is for one that records only its start.
 */
#include "tests/attach/mock_nccl_ep.h"

#include "adapters/nccl-ep/build.h"
#include "tests/attach/mock_kernel_arguments.h"
#include "tests/attach/mock_runtime.h"

#include <stdlib.h>
#include <string.h>

enum { SIGNAL_STRIDE = 128, PAYLOAD_STRIDE = 1 << 24, STAGING_BYTES = 1 << 23 };

#define BUFFER 0x7000000000ULL

struct nccl_ep_group {
	const struct nccl_comm *comm;
	struct nccl_ep_group_config config;
	uint64_t buffer;
	uint64_t parity;
};

struct nccl_ep_handle {
	struct nccl_ep_group *group;
	uint64_t parity;
	uint64_t bank;
	int unfinished; /* the operation, plus 1 */
};

#if !defined(MOCK_unknown)
/* The latest launch of each operation. The group's address is the key. */
static struct probed_launch {
	const struct mock_kernel *kernel;
	uint64_t key;
	uint64_t bank;
	uint32_t phases;
} latest[EPTRACE_OP_COUNT];

static void run_probes(const struct mock_kernel *kernel)
{
	const enum eptrace_op op =
		kernel == latest[EPTRACE_DISPATCH].kernel ? EPTRACE_DISPATCH : EPTRACE_COMBINE;
	const struct eptrace_binding *binding = kernel->bindings;

	while (binding->key != EPTRACE_KEY_UNUSED && binding->key != latest[op].key)
		binding++;

	struct eptrace_probe probe = binding->probe;

	probe.phases = latest[op].phases;

	struct eptrace_frame frame = eptrace_probe__enter(&probe, 0, 1);

	if (kernel->records_only_its_start) {
		eptrace_probe__start_only(&probe, frame, op, eptrace_now());
		return;
	}
	eptrace_probe__start(&probe, frame, op, eptrace_now(), latest[op].bank);
	eptrace_probe__end(&probe, frame, op, eptrace_now());
}

static void launch_probed(const struct nccl_ep_handle *handle, struct mock_kernel *kernel,
			  struct eptrace_binding *bindings, void **parameters, enum eptrace_op op,
			  uint32_t phases)
{
	const char *probes = getenv("MOCK_PROBES");

	latest[op] = (struct probed_launch){ kernel, (uintptr_t)handle->group,
					     handle->group->buffer + handle->bank * SIGNAL_STRIDE,
					     phases };
	kernel->records_only_its_start = probes && strchr(probes, "DC"[op]);
	if (kernel->records_only_its_start || (probes && strchr(probes, "dc"[op]))) {
		kernel->bindings = bindings;
		kernel->replayed = run_probes;
	}
	mock_runtime__launch(kernel, parameters);
	if (kernel->bindings && !mock_runtime__is_capturing())
		run_probes(kernel);
}
#endif

#if defined(MOCK_handle_parity)
__attribute__((used)) static const char banner[] = "NCCL EP version 0.1.0+cuda13.3";

static void launch(struct nccl_ep_handle *handle, enum eptrace_op op, uint32_t phases)
{
	static struct eptrace_binding bindings[EPTRACE_OP_COUNT][EPTRACE_BINDING_CAPACITY];
	static struct mock_kernel kernels[] = {
		{ .name = PREBUILT_DISPATCH_PREFIX "Lb0E" PREBUILT_DISPATCH_SUFFIX },
		{ .name = PREBUILT_COMBINE_PREFIX "Lb0E" PREBUILT_COMBINE_SUFFIX },
	};
	const struct nccl_ep_group *group = handle->group;
	const bool is_dispatch = op == EPTRACE_DISPATCH;
	const uint64_t payload = 2ULL * SIGNAL_STRIDE + handle->bank * PAYLOAD_STRIDE;
	const uint64_t banks[] = { group->buffer + handle->bank * SIGNAL_STRIDE, payload,
				   payload + STAGING_BYTES, handle->bank * SIGNAL_STRIDE };
	const uint32_t sizes[] = { group->config.experts, (uint32_t)group->comm->rank,
				   (uint32_t)group->comm->rank_count };
	uint64_t words[MOCK_MAX_PARAMETERS] = { 0 };
	void *parameters[MOCK_MAX_PARAMETERS];

	memcpy(&words[is_dispatch ? 15 : 10], banks, sizeof(banks));
	memcpy((char *)words + (is_dispatch ? 212 : 160), sizes, sizeof(sizes));
	words[is_dispatch ? 21 : 15] = group->buffer + (handle->bank ^ 1) * SIGNAL_STRIDE;
	words[is_dispatch ? 31 : 24] = (uintptr_t)group;
	for (size_t i = 0; i < (is_dispatch ? 35 : 28); i++) {
		kernels[op].parameter_bytes[i] = sizeof(*words);
		parameters[i] = &words[i];
	}
	launch_probed(handle, &kernels[op], bindings[op], parameters, op, phases);
}
#elif defined(MOCK_group_epoch)
__attribute__((used)) static const char banner[] =
	"NCCL EP version 0.1.0+cuda13.3 p.epochState, p.payloadSlotStride";

static void launch(struct nccl_ep_handle *handle, enum eptrace_op op, uint32_t phases)
{
	static struct eptrace_binding bindings[EPTRACE_OP_COUNT][EPTRACE_BINDING_CAPACITY];
	static struct mock_kernel kernels[] = {
		{ "nccl_ep_jit_ll_dispatch_kernel",
		  { sizeof(dispatch_kernel_args_t) },
		  .spins = false },
		{ "nccl_ep_jit_ll_combine_kernel",
		  { sizeof(combine_kernel_args_t) },
		  .spins = false },
	};
	struct nccl_ep_group *group = handle->group;

#define SHARED_ARGUMENTS                                                               \
	.rdmaBuf = group->buffer, .sendOff = 2ULL * SIGNAL_STRIDE,                     \
	.recvOff = 2ULL * SIGNAL_STRIDE + STAGING_BYTES, .epochState = group,          \
	.payloadSlotStride = PAYLOAD_STRIDE, .numExperts = (int)group->config.experts, \
	.currRank = group->comm->rank, .numRanks = group->comm->rank_count, .phases = (int)phases
	dispatch_kernel_args_t dispatch = { SHARED_ARGUMENTS };
	combine_kernel_args_t combine = { SHARED_ARGUMENTS };

	if (getenv("MOCK_RENAMED"))
		kernels[EPTRACE_COMBINE].name = "gather_tokens";
	launch_probed(handle, &kernels[op], bindings[op],
		      (void *[]){ op == EPTRACE_DISPATCH ? (void *)&dispatch : &combine }, op,
		      phases);
}
#else
__attribute__((used)) static const char banner[] = "NCCL EP version 0.1.0+cuda13.3";

static void launch(struct nccl_ep_handle *handle, enum eptrace_op op, uint32_t phases)
{
	static const struct mock_kernel kernel = { .name = "exchange_tokens" };

	(void)handle;
	(void)op;
	(void)phases;
	mock_runtime__launch(&kernel, NULL);
}
#endif

static int start(struct nccl_ep_handle *handle, enum eptrace_op op, bool send_only)
{
#if defined(MOCK_group_epoch)
	uint64_t *parity = &handle->group->parity;
#else
	uint64_t *parity = getenv("MOCK_HOST_FIX") ? &handle->group->parity : &handle->parity;
#endif

	handle->bank = (*parity)++ & 1;
	handle->unfinished = send_only ? (int)op + 1 : 0;
	launch(handle, op, send_only ? EPTRACE_SEND : EPTRACE_BOTH_PHASES);
	return NCCL_SUCCESS;
}

#pragma GCC visibility push(default)
#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

int ncclEpGetVersion(int *version)
{
	*version = 100;
	return NCCL_SUCCESS;
}

int ncclEpCreateGroup(struct nccl_ep_group **group, struct nccl_comm *comm,
		      const struct nccl_ep_group_config *config)
{
	static uint64_t groups;

	*group = malloc(sizeof(**group));
	**group = (struct nccl_ep_group){ comm, *config, BUFFER + (groups++ << 32), 0 };
	return NCCL_SUCCESS;
}

int ncclEpGroupDestroy(struct nccl_ep_group *group)
{
	free(group);
	return NCCL_SUCCESS;
}

int ncclEpInitHandle(struct nccl_ep_handle **handle, struct nccl_ep_group *group, uint32_t layout,
		     const void *config, int topk, const struct nccl_ep_tensor *memory)
{
	*handle = malloc(sizeof(**handle));
	**handle = (struct nccl_ep_handle){ .group = group };
	return NCCL_SUCCESS;
}

int ncclEpUpdateHandle(struct nccl_ep_handle *handle, const struct nccl_ep_tensor *routing,
		       const struct nccl_ep_layout_info *info, void *stream)
{
	if (handle->group->config.algorithm == NCCL_EP_HIGH_THROUGHPUT)
		mock_nccl__collective(handle->group->comm, "AllGather");
	return NCCL_SUCCESS;
}

int ncclEpCreateHandle(struct nccl_ep_handle **handle, struct nccl_ep_group *group, uint32_t layout,
		       const struct nccl_ep_tensor *routing, const struct nccl_ep_layout_info *info,
		       const void *config, void *stream)
{
	ncclEpInitHandle(handle, group, layout, config, (int)routing->sizes[1], NULL);
	return ncclEpUpdateHandle(*handle, routing, info, stream);
}

int ncclEpHandleDestroy(struct nccl_ep_handle *handle)
{
	free(handle);
	return NCCL_SUCCESS;
}

int ncclEpDispatch(struct nccl_ep_handle *handle, const struct nccl_ep_dispatch_inputs *inputs,
		   const struct nccl_ep_dispatch_outputs *outputs,
		   const struct nccl_ep_layout_info *info,
		   const struct nccl_ep_dispatch_config *config, void *stream)
{
	return inputs ? start(handle, EPTRACE_DISPATCH, config->send_only) : NCCL_INVALID_ARGUMENT;
}

int ncclEpCombine(struct nccl_ep_handle *handle, const struct nccl_ep_combine_tensors *inputs,
		  const struct nccl_ep_combine_tensors *outputs,
		  const struct nccl_ep_combine_config *config, void *stream)
{
	return start(handle, EPTRACE_COMBINE, config->send_only);
}

int ncclEpComplete(struct nccl_ep_handle *handle, const void *config, void *stream)
{
	if (handle->unfinished)
		launch(handle, (enum eptrace_op)(handle->unfinished - 1), EPTRACE_RECV);
	handle->unfinished = 0;
	return NCCL_SUCCESS;
}

int ncclEpMaskUpdate(struct nccl_ep_group *group, const int *active, void *stream)
{
	return NCCL_SUCCESS;
}

int ncclEpMaskClean(struct nccl_ep_group *group, void *stream)
{
	return NCCL_SUCCESS;
}

/* NOLINTEND(misc-unused-parameters) */
