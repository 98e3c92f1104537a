#include "tracer/attach/shim/launch_hooks.h"

#include "tracer/attach/shim/call.h"
#include "tracer/attach/shim/divert.h"
#include "tracer/attach/shim/driver.h"
#include "tracer/attach/shim/loader.h"
#include "tracer/attach/shim/subscription.h"

static int (*next_launch)(void *function, uint32_t grid_x, uint32_t grid_y, uint32_t grid_z,
			  uint32_t block_x, uint32_t block_y, uint32_t block_z,
			  uint32_t shared_bytes, void *stream, void **parameters, void **extra);
static int (*next_launch_ex)(const struct launch_config *config, void *function, void **parameters,
			     void **extra);

static void see(void *function, uint32_t blocks, void **parameters, void **extra)
{
	if (!subscription__is_active())
		call__see_launch(&(struct kernel_launch){ .function = function,
							  .parameters = parameters,
							  .extra = extra,
							  .blocks = blocks });
}

static int launch(void *function, uint32_t grid_x, uint32_t grid_y, uint32_t grid_z,
		  uint32_t block_x, uint32_t block_y, uint32_t block_z, uint32_t shared_bytes,
		  void *stream, void **parameters, void **extra)
{
	see(function, grid_x * grid_y * grid_z, parameters, extra);
	return next_launch(function, grid_x, grid_y, grid_z, block_x, block_y, block_z,
			   shared_bytes, stream, parameters, extra);
}

static int launch_ex(const struct launch_config *config, void *function, void **parameters,
		     void **extra)
{
	see(function, config->grid[0] * config->grid[1] * config->grid[2], parameters, extra);
	return next_launch_ex(config, function, parameters, extra);
}

void launch_hooks__install(const char *library_path)
{
	next_launch = loader__find("cuLaunchKernel");
	next_launch_ex = loader__find("cuLaunchKernelEx");
	if (next_launch)
		divert__calls(library_path, "cuLaunchKernel", launch);
	if (next_launch_ex)
		divert__calls(library_path, "cuLaunchKernelEx", launch_ex);
}
