/* The kernels of one protocol, whose header PROTOCOL_FILE names. */
#include PROTOCOL_FILE

#include <cstdio>

#include "call.h"

static __device__ __forceinline__ void run(const launch_args &args, protocol_op op)
{
	__shared__ control_memory control;
	__shared__ team_memory teams[BLOCK_TEAMS];
	struct pass pass;

	if (is_control() && threadIdx.x >= CONTROL_LANES)
		return;
	pass.args = &args;
	pass.control = &control;
	pass.team = &teams[team_in_block()];
	pass.op = op;
	pass__run(&pass);
}

extern "C" __global__ void __launch_bounds__(BLOCK_THREADS, 1)
	epref_dispatch(const __grid_constant__ launch_args args)
{
	run(args, PROTOCOL_DISPATCH);
}

extern "C" __global__ void __launch_bounds__(BLOCK_THREADS, 1)
	epref_combine(const __grid_constant__ launch_args args)
{
	run(args, PROTOCOL_COMBINE);
}

/* Runs ahead of each call of a rank with EPREF_HOG, since only the device knows which call it is.
 */
extern "C" __global__ void epref_occupy(const __grid_constant__ launch_args args)
{
	if (fault_in_call(&args, args.state->progress.calls + 1) == EPREF_HOG)
		delay(args.schedule->faults.hold_ms * NS_PER_MS);
}
