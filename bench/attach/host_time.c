/*
 * For each byte of input, prints the host time of one NCCL EP call in nanoseconds: one rank, low
 * latency, one token. A batch never fills the stream, and the wait after it is not counted.
 */
#include "tracer/attach/nccl_ep_abi.h"
#include "tracer/ring/cuda_driver.h"

#include <dlfcn.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { EXPERTS = 128, HIDDEN = 2048, TOPK = 8, MAX_TOKENS = 4, ROUNDS = 50, BATCHES = 5 };

static struct {
	NCCL_EP_FUNCTIONS(NCCL_FUNCTION_POINTER)
	NCCL_FUNCTIONS(NCCL_FUNCTION_POINTER)
} api;

static const struct cuda_driver *cuda;
static void *stream;

#define CHECK(call) check((call), #call)

static void check(int failed, const char *what)
{
	if (!failed)
		return;
	fprintf(stderr, "host-time: %s gave %d\n", what, failed);
	exit(EXIT_FAILURE);
}

static void load(const char *path)
{
	void *context;

	cuda = cuda_driver__load();
	CHECK(!cuda || cuda->cuInit(0));
	CHECK(cuda->cuDevicePrimaryCtxRetain(&context, 0) || cuda->cuCtxSetCurrent(context));
	CHECK(cuda->cuStreamCreate(&stream, CUDA_STREAM_NON_BLOCKING));
	CHECK(!dlopen(path, RTLD_NOW | RTLD_GLOBAL));
#define RESOLVE(name, parameters) CHECK(!(api.name = dlsym(RTLD_DEFAULT, #name)));
	NCCL_EP_FUNCTIONS(RESOLVE)
	NCCL_FUNCTIONS(RESOLVE)
}

/* No element is wider than eight bytes. */
static struct nccl_ep_tensor make_tensor(uint32_t dtype, uint32_t dimensions, const size_t *sizes)
{
	struct nccl_ep_tensor tensor = { NCCL_EP_TENSOR_HEAD, .dimensions = dimensions,
					 .dtype = dtype, .sizes = sizes };
	size_t bytes = sizeof(int64_t);

	for (uint32_t i = 0; i < dimensions; i++)
		bytes *= sizes[i];
	CHECK(cuda->cuMemAlloc((uint64_t *)&tensor.data, bytes));
	return tensor;
}

static struct nccl_ep_handle *make_handle(void)
{
	static const size_t routing_sizes[] = { 1, TOPK };
	static const int64_t experts[TOPK] = { 3, 17, 35, 50, 70, 88, 101, 120 };
	const struct nccl_ep_group_config config = {
		NCCL_EP_HEAD(config),
		.version = 1,
		.experts = EXPERTS,
		.max_tokens = MAX_TOKENS,
		.max_token_bytes = 2 * HIDDEN,
	};
	struct nccl_ep_tensor routing = make_tensor(NCCL_INT64, 2, routing_sizes);
	struct nccl_ep_handle *handle;
	struct nccl_ep_group *group;
	struct nccl_unique_id id;
	struct nccl_comm *comm;

	CHECK(cuda->cuMemcpyHtoDAsync((uintptr_t)routing.data, experts, sizeof(experts), stream));
	CHECK(api.ncclGetUniqueId(&id) || api.ncclCommInitRank(&comm, 1, id, 0));
	CHECK(api.ncclEpCreateGroup(&group, comm, &config));
	CHECK(api.ncclEpCreateHandle(&handle, group, NCCL_EP_EXPERT_MAJOR, &routing, NULL, NULL,
				     stream));
	return handle;
}

static double now_ns(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static int compare(const void *left, const void *right)
{
	double difference = *(const double *)left - *(const double *)right;

	return (difference > 0) - (difference < 0);
}

/* The same for every process of a measurement. Threads that have been started stay free. */
static void take_last_cpu(void)
{
	cpu_set_t cpus;
	int last = CPU_SETSIZE - 1;

	CHECK(sched_getaffinity(0, sizeof(cpus), &cpus));
	while (!CPU_ISSET(last, &cpus))
		last--;
	CPU_ZERO(&cpus);
	CPU_SET(last, &cpus);
	CHECK(sched_setaffinity(0, sizeof(cpus), &cpus));
}

static void sample_on_request(struct nccl_ep_handle *handle)
{
	const size_t token_sizes[] = { 1, HIDDEN };
	const size_t received_sizes[] = { EXPERTS, MAX_TOKENS, HIDDEN };
	const size_t weight_sizes[] = { 1, TOPK };
	struct nccl_ep_tensor tokens = make_tensor(NCCL_BF16, 2, token_sizes);
	struct nccl_ep_tensor received = make_tensor(NCCL_BF16, 3, received_sizes);
	struct nccl_ep_tensor counts = make_tensor(NCCL_INT32, 1, received_sizes);
	struct nccl_ep_tensor weights = make_tensor(NCCL_FP32, 2, weight_sizes);
	const struct nccl_ep_dispatch_inputs sent = { NCCL_EP_HEAD(sent), .tokens = &tokens };
	const struct nccl_ep_dispatch_outputs got = { NCCL_EP_HEAD(got), .tokens = &received };
	const struct nccl_ep_layout_info info = { NCCL_EP_HEAD(info), .expert_counters = &counts };
	const struct nccl_ep_combine_tensors back = { NCCL_EP_HEAD(back), .tokens = &received };
	const struct nccl_ep_combine_tensors sum = { NCCL_EP_HEAD(sum), &tokens, &weights };
	double call_ns[BATCHES];

	while (getchar() != EOF) {
		for (int batch = 0; batch < BATCHES; batch++) {
			double start = now_ns();

			for (int round = 0; round < ROUNDS; round++) {
				CHECK(api.ncclEpDispatch(handle, &sent, &got, &info, NULL, stream));
				CHECK(api.ncclEpCombine(handle, &back, &sum, NULL, stream));
			}
			call_ns[batch] = (now_ns() - start) / (2 * ROUNDS);
			CHECK(cuda->cuStreamSynchronize(stream));
		}
		qsort(call_ns, BATCHES, sizeof(call_ns[0]), compare);
		printf("%.0f\n", call_ns[BATCHES / 2]);
		fflush(stdout);
		take_last_cpu();
	}
}

int main(int argc, char **argv)
{
	if (argc != 2) {
		fputs("Usage: host-time LIBNCCL_EP\n", stderr);
		return 2;
	}
	load(argv[1]);
	sample_on_request(make_handle());
	return 0;
}
