/* Runs the toy kernel on the GPU. */
#include "tests/toy_rank/kernel.h"

#include <stdio.h>
#include <stdlib.h>

static cudaStream_t stream;
static cudaGraphExec_t graph;

static __global__ void toy_kernel(struct toy_launch launch)
{
	struct eptrace_frame frame = eptrace_probe__enter(&launch.probe, blockIdx.x, gridDim.x);
	uint64_t since = eptrace_now();

	if (blockIdx.x != gridDim.x - 1)
		return;
	toy_send(&launch, frame);
	while (toy_must_wait(&launch, since))
		__nanosleep(100000);
	if (launch.ending == TOY_TRAP)
		__trap();
	if (launch.ending == TOY_ILLEGAL)
		(void)*(volatile int *)TOY_BANK;
	else
		toy_finish(&launch, frame);
}

static void check(cudaError_t error)
{
	if (error == cudaSuccess)
		return;
	fprintf(stderr, "toy-rank: %s\n", cudaGetErrorName(error));
	exit(EXIT_FAILURE);
}

enum eptrace_writer device__open(struct toy_shared **shared)
{
	check(cudaStreamCreate(&stream));
	check(cudaHostAlloc(shared, sizeof(**shared), cudaHostAllocMapped));
	return EPTRACE_WRITER_GPU;
}

void device__launch(const struct toy_launch *launch)
{
	toy_kernel<<<launch->blocks, 1, 0, stream>>>(*launch);
}

int device__synchronize(void)
{
	return cudaStreamSynchronize(stream);
}

void device__begin_capture(void)
{
	check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
}

void device__end_capture(void)
{
	cudaGraph_t captured;

	check(cudaStreamEndCapture(stream, &captured));
	check(cudaGraphInstantiate(&graph, captured));
}

void device__replay(void)
{
	check(cudaGraphLaunch(graph, stream));
}

void device__fill_memory(void)
{
	void *memory;

	for (size_t bytes = 1ULL << 36; bytes >= 1 << 24; bytes /= 2) {
		while (cudaMalloc(&memory, bytes) == cudaSuccess)
			continue;
	}
}
