/*
 * A stand-in for NCCL and NCCL EP that moves no data, but launches kernels with the names and the
 * arguments of the build that it is compiled as. Variables:
 *
 *   MOCK_HOST_FIX  the parity belongs to the group, as in a v0.1.0 that its user has mended
 *   MOCK_PROBES    the operations whose kernels have probes: "d", "c" or "dc"
 */
#include "tests/attach/mock_nccl_ep.h"

#include "tests/attach/mock_cuda.h"
#include "tracer/attach/nccl_ep_build.h"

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

#if defined(MOCK_handle_parity)
__attribute__((used)) static const char banner[] = "NCCL EP version 0.1.0+cuda13.3";

static void launch(struct nccl_ep_handle *handle, enum eptrace_op op, uint32_t phases)
{
	static const struct mock_kernel kernels[] = {
		{ .name = PREBUILT_DISPATCH_PREFIX "Lb0E" PREBUILT_DISPATCH_SUFFIX },
		{ .name = PREBUILT_COMBINE_PREFIX "Lb0E" PREBUILT_COMBINE_SUFFIX },
	};
	const struct nccl_ep_group *group = handle->group;
	uint64_t values[40] = { 0 };
	void *parameters[40];
	uint64_t *banks = &values[op == EPTRACE_DISPATCH ? 15 : 10];
	uint64_t *sizes = &values[op == EPTRACE_DISPATCH ? 28 : 22];

	(void)phases;
	banks[3] = handle->bank * SIGNAL_STRIDE;
	banks[0] = group->buffer + banks[3];
	banks[1] = 2ULL * SIGNAL_STRIDE + handle->bank * PAYLOAD_STRIDE;
	banks[2] = banks[1] + STAGING_BYTES;
	banks[op == EPTRACE_DISPATCH ? 6 : 5] = group->buffer + (handle->bank ^ 1) * SIGNAL_STRIDE;
	sizes[0] = group->config.experts;
	sizes[1] = (uint64_t)group->comm->rank;
	sizes[2] = (uint64_t)group->comm->rank_count;
	for (size_t i = 0; i < 40; i++)
		parameters[i] = &values[i];
	mock_cuda__launch(&kernels[op], parameters);
}
#elif defined(MOCK_group_epoch)
__attribute__((used)) static const char banner[] =
	"NCCL EP version 0.1.0+cuda13.3 p.epochState, p.payloadSlotStride";

static void run_probes(const struct eptrace_binding *binding, uint64_t key, enum eptrace_op op,
		       uint32_t phases, uint64_t bank)
{
	while (binding->key != EPTRACE_KEY_UNUSED && binding->key != key)
		binding++;

	struct eptrace_probe probe = binding->probe;

	probe.phases = phases;

	struct eptrace_frame frame = eptrace_probe__enter(&probe, 0, 1);

	eptrace_probe__start(&probe, frame, op, eptrace_now(), bank);
	eptrace_probe__end(&probe, frame, op, eptrace_now());
}

static void launch(struct nccl_ep_handle *handle, enum eptrace_op op, uint32_t phases)
{
	static struct eptrace_binding bindings[EPTRACE_OP_COUNT][EPTRACE_BINDING_CAPACITY];
	static struct mock_kernel kernels[] = {
		{ "nccl_ep_jit_ll_dispatch_kernel", 320, NULL },
		{ "nccl_ep_jit_ll_combine_kernel", 232, NULL },
	};
	const struct nccl_ep_group *group = handle->group;
	const char *probes = getenv("MOCK_PROBES");
	const uint32_t sizes[] = { group->config.experts, (uint32_t)group->comm->rank,
				   (uint32_t)group->comm->rank_count };
	const uint64_t banks[] = { group->buffer, 2ULL * SIGNAL_STRIDE,
				   2ULL * SIGNAL_STRIDE + STAGING_BYTES };
	const uint64_t epoch[] = { (uintptr_t)group, PAYLOAD_STRIDE };
	char arguments[320] = { 0 };

	memcpy(arguments + (op == EPTRACE_DISPATCH ? 112 : 72), banks, sizeof(banks));
	memcpy(arguments + (op == EPTRACE_DISPATCH ? 184 : 128), epoch, sizeof(epoch));
	memcpy(arguments + (op == EPTRACE_DISPATCH ? 220 : 164), sizes, sizeof(sizes));
	if (probes && strchr(probes, "dc"[op]))
		kernels[op].bindings = bindings[op];
	mock_cuda__launch(&kernels[op], (void *[]){ arguments });
	if (kernels[op].bindings && !mock_cuda__is_capturing())
		run_probes(bindings[op], epoch[0], op, phases,
			   group->buffer + handle->bank * SIGNAL_STRIDE);
}
#else
__attribute__((used)) static const char banner[] = "NCCL EP version 0.1.0+cuda13.3";

static void launch(struct nccl_ep_handle *handle, enum eptrace_op op, uint32_t phases)
{
	static const struct mock_kernel kernel = { .name = "exchange_tokens" };

	(void)handle;
	(void)op;
	(void)phases;
	mock_cuda__launch(&kernel, NULL);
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

int ncclCommUserRank(const struct nccl_comm *comm, int *rank)
{
	*rank = comm->rank;
	return NCCL_SUCCESS;
}

int ncclCommCount(const struct nccl_comm *comm, int *ranks)
{
	*ranks = comm->rank_count;
	return NCCL_SUCCESS;
}

int ncclCommCuDevice(const struct nccl_comm *comm, int *device)
{
	*device = comm->device;
	return NCCL_SUCCESS;
}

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

int ncclEpMaskClean(struct nccl_ep_group *group, void *stream)
{
	return NCCL_SUCCESS;
}

/* NOLINTEND(misc-unused-parameters) */
