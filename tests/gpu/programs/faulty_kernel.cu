/* Usage: faulty-kernel FAULT. The third call of rank 1 of 4 goes wrong in the way that is named. */
#include <cuda_runtime.h>

#include <assert.h>
#include <string.h>
#include <unistd.h>

enum fault { NONE, LOAD, STORE, MISALIGNED, TRAP, ASSERT, SPIN, FAULT_COUNT };
enum { RANK = 1, RANKS = 4, CALLS = 3 };

#define LONGEST_SPIN_CYCLES 10000000000LL
#define TOKEN 0x5ec2e75ec2e75ec2ULL /* stands for a user's data, which no report may hold */

__global__ void relay(unsigned *flags, int rank, int ranks, unsigned epoch, int fault,
		      unsigned long long token)
{
	volatile unsigned *slot = flags + rank % ranks;

	if (fault == LOAD)
		epoch = *(volatile unsigned *)(8ULL * epoch); /* load */
	if (fault == STORE)
		*(volatile unsigned long long *)(8ULL * epoch) = token; /* store */
	if (fault == MISALIGNED)
		*(volatile unsigned *)((char *)flags + rank) = epoch; /* misaligned */
	if (fault == TRAP)
		__trap();	 /* trap */
	assert(fault != ASSERT); /* assert */
	for (long long start = clock64(); fault == SPIN && clock64() - start < LONGEST_SPIN_CYCLES;)
		*slot = epoch;
	*slot = epoch;
}

int main(int argc, char **argv)
{
	static const char *const names[] = { "none", "load",   "store", "misaligned",
					     "trap", "assert", "spin" };
	unsigned *flags;
	int fault = 0;

	while (fault < FAULT_COUNT && (argc != 2 || strcmp(argv[1], names[fault]) != 0))
		fault++;
	if (fault == FAULT_COUNT || cudaMalloc(&flags, RANKS * sizeof(*flags)) != cudaSuccess)
		return 2;
	for (unsigned epoch = 1; epoch <= CALLS; epoch++) {
		relay<<<1, 1>>>(flags, RANK, RANKS, epoch, epoch == CALLS ? fault : NONE, TOKEN);
		if (cudaDeviceSynchronize() != cudaSuccess)
			return 1;
	}
	/* With core dumps on, a kernel that ends after a bad store may pass for sound at first. */
	sleep(1);
	return cudaDeviceSynchronize() != cudaSuccess;
}
