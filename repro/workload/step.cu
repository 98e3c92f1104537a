#include "repro/workload/step.h"

extern "C" __global__ void repro_step(const __grid_constant__ struct step step)
{
	const struct lanes lanes = { threadIdx.x, blockDim.x };

	for (uint32_t item = blockIdx.x; item < step__items(&step); item += gridDim.x)
		step__run_item(&step, item, lanes);
}
