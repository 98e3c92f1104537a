#include "bench/rounds/nccl_ep_rounds.h"

#include "repro/rank/nccl_ep_api.h"

#include <err.h>
#include <stdlib.h>

struct round {
	const struct workload *workload;
	struct nccl_ep_handle *handle;
	struct nccl_ep_tensor tokens, experts, weights, combined;
	struct nccl_ep_tensor rows, counts, row_ids, row_weights;
};

static struct nccl_ep_api api;

static void check(const char *function, int result)
{
	if (result != NCCL_SUCCESS)
		errx(EXIT_FAILURE, "%s: %s", function, api.ncclGetErrorString(result));
}

#define NCCL(function, ...) check(#function, api.function(__VA_ARGS__))

static struct nccl_ep_group *create_group(void)
{
	static struct nccl_comm *comm;
	const struct nccl_ep_group_config config = {
		NCCL_EP_HEAD(struct nccl_ep_group_config),
		.version = 1,
		.algorithm = NCCL_EP_LOW_LATENCY,
		.experts = ROUND_EXPERTS,
		.max_tokens = ROUND_MAX_TOKENS,
		.max_token_bytes = ROUND_HIDDEN * sizeof(uint16_t),
	};
	struct nccl_ep_group *group;

	if (!comm) {
		struct refusal failure = { 0 };
		struct nccl_unique_id id;

		if (nccl_ep_api__load(&api, &failure) != 0)
			errx(EXIT_FAILURE, "%s", failure.text);
		NCCL(ncclGetUniqueId, &id);
		NCCL(ncclCommInitRank, &comm, 1, id, 0);
	}
	NCCL(ncclEpCreateGroup, &group, comm, &config);
	return group;
}

static void enqueue(void *context)
{
	struct round *round = context;
	bool expert_major = round->workload->expert_major;
	const struct nccl_ep_dispatch_inputs tokens = {
		NCCL_EP_HEAD(struct nccl_ep_dispatch_inputs),
		.tokens = &round->tokens,
		.weights = expert_major ? NULL : &round->weights,
	};
	const struct nccl_ep_dispatch_outputs received = {
		NCCL_EP_HEAD(struct nccl_ep_dispatch_outputs),
		.tokens = &round->rows,
		.weights = expert_major ? NULL : &round->row_weights,
		.routing = expert_major ? NULL : &round->row_ids,
	};
	const struct nccl_ep_layout_info counts = {
		NCCL_EP_HEAD(struct nccl_ep_layout_info),
		.expert_counters = expert_major ? &round->counts : NULL,
		.source_rank_counters = expert_major ? NULL : &round->counts,
	};
	const struct nccl_ep_combine_tensors rows = {
		NCCL_EP_HEAD(struct nccl_ep_combine_tensors),
		.tokens = &round->rows,
	};
	const struct nccl_ep_combine_tensors combined = {
		NCCL_EP_HEAD(struct nccl_ep_combine_tensors),
		.tokens = &round->combined,
		.weights = expert_major ? &round->weights : NULL,
	};
	const struct nccl_ep_dispatch_config dispatch = { NCCL_EP_HEAD(
		struct nccl_ep_dispatch_config) };
	const struct nccl_ep_combine_config combine = { NCCL_EP_HEAD(
		struct nccl_ep_combine_config) };
	void *stream = round->workload->stream;

	NCCL(ncclEpDispatch, round->handle, &tokens, &received, &counts, &dispatch, stream);
	NCCL(ncclEpCombine, round->handle, &rows, &combined, &combine, stream);
}

#define TENSOR(pointer, type, shape)                                                      \
	{                                                                                 \
		NCCL_EP_TENSOR_HEAD, .dimensions = sizeof(shape) / sizeof(*(shape)),      \
				     .dtype = (type), .data = (pointer), .sizes = (shape) \
	}

struct round_graph *nccl_ep_rounds__use(const struct workload *workload, round_user *use)
{
	const size_t zones[] = { workload->expert_major ? ROUND_EXPERTS : 1 };
	const size_t tokens[] = { workload->token_count, ROUND_HIDDEN };
	const size_t choices[] = { workload->token_count, ROUND_TOPK };
	const size_t rows[] = { zones[0], ROUND_MAX_TOKENS, ROUND_HIDDEN };
	const size_t row_choices[] = { zones[0], ROUND_MAX_TOKENS, ROUND_TOPK };
	struct round round = {
		.workload = workload,
		.tokens = TENSOR(workload->tokens, NCCL_BF16, tokens),
		.experts = TENSOR(workload->experts, NCCL_INT64, choices),
		.weights = TENSOR(workload->weights, NCCL_FP32, choices),
		.combined = TENSOR(workload->combined, NCCL_BF16, tokens),
		.rows = TENSOR(workload->rows, NCCL_BF16, rows),
		.counts = TENSOR(workload->counts, NCCL_INT32, zones),
		.row_ids = TENSOR(workload->row_ids, NCCL_INT32, row_choices),
		.row_weights = TENSOR(workload->row_weights, NCCL_FP32, row_choices),
	};
	struct nccl_ep_group *group = create_group();

	NCCL(ncclEpCreateHandle, &round.handle, group,
	     workload->expert_major ? NCCL_EP_EXPERT_MAJOR : NCCL_EP_RANK_MAJOR, &round.experts,
	     NULL, NULL, workload->stream);
	return use(workload, enqueue, &round);
}

struct round_graph *nccl_ep_rounds__capture(const struct workload *workload)
{
	return nccl_ep_rounds__use(workload, round_graph__capture);
}
