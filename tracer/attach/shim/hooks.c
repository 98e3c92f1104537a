/* The hooks for the driver's entry points, for kernel launches, and for modules and memory. */
#include "tracer/attach/shim/hooks.h"

#include "tracer/attach/shim/adapter_calls.h"
#include "tracer/attach/shim/bindings.h"
#include "tracer/attach/shim/groups.h"
#include "tracer/attach/shim/launches.h"
#include "tracer/attach/shim/nccl_plugin.h"
#include "tracer/attach/shim/settings.h"
#include "tracer/attach/shim/watcher.h"
#include "tracer/ring/shared_signals.h"

/* The start of a CUlaunchConfig. */
struct launch_config {
	uint32_t grid[3];
	uint32_t block[3];
	uint32_t shared_bytes;
	void *stream;
};

/* Another preloaded library may pass a call on through a second hook. */
static _Thread_local bool in_hook;

bool hook__enter(void)
{
	if (in_hook || !(settings__layers() & (ATTACH_LAUNCH | ATTACH_DEVICE)) || !driver__load())
		return false;
	return in_hook = true;
}

int hook__leave(int result, const char *api)
{
	if (result && cuda_error__is_fatal(result))
		watcher__record_error(driver__current_context(), result, api);
	in_hook = false;
	return result;
}

/* The CUDA runtime gets all other functions from these, and them too. */
static int swap(int result, const char *name, void **function)
{
	nccl_plugin__offer();
	if (!result && name && function && *function &&
	    settings__layers() & (ATTACH_LAUNCH | ATTACH_DEVICE))
		*function = entry_point__swap_in_driver(name, *function);
	return result;
}

INTERPOSE(cuGetProcAddress, (const char *name, void **function, int version, uint64_t flags),
	  (name, function, version, flags))
{
	return swap(next(name, function, version, flags), name, function);
}

INTERPOSE(cuGetProcAddress_v2,
	  (const char *name, void **function, int version, uint64_t flags, int *status),
	  (name, function, version, flags, status))
{
	return swap(next(name, function, version, flags, status), name, function);
}

/* Records `launch` around `call`, which is the driver's. */
#define RETURN_LAUNCHED(launch, call)                                    \
	watcher__begin_tracing();                                        \
	const struct launch_sequel sequel = launches__before(&(launch)); \
	int result = call;                                               \
	launches__after(&(launch), &sequel, result, api);                \
	return result

#define LAUNCH_PARAMETERS                                                                    \
	void *function, uint32_t grid_x, uint32_t grid_y, uint32_t grid_z, uint32_t block_x, \
		uint32_t block_y, uint32_t block_z, uint32_t shared_bytes, void *stream,     \
		void **parameters
#define LAUNCH_ARGUMENTS                                                                   \
	function, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, stream, \
		parameters
#define LAUNCH_FIELDS                                                                 \
	.function = function, .stream = OR_DEFAULT(stream), .parameters = parameters, \
	.blocks = grid_x * grid_y * grid_z, .threads = block_x * block_y * block_z

STREAM_HOOK(cuLaunchKernel, (LAUNCH_PARAMETERS, void **extra), (LAUNCH_ARGUMENTS, extra))
{
	struct launch launch = { LAUNCH_FIELDS, .extra = extra };

	RETURN_LAUNCHED(launch, next(LAUNCH_ARGUMENTS, extra));
}

STREAM_HOOK(cuLaunchCooperativeKernel, (LAUNCH_PARAMETERS), (LAUNCH_ARGUMENTS))
{
	struct launch launch = { LAUNCH_FIELDS };

	RETURN_LAUNCHED(launch, next(LAUNCH_ARGUMENTS));
}

STREAM_HOOK(cuLaunchKernelEx,
	    (const struct launch_config *config, void *function, void **parameters, void **extra),
	    (config, function, parameters, extra))
{
	if (!config)
		return next(config, function, parameters, extra);

	struct launch launch = {
		.function = function,
		.stream = OR_DEFAULT(config->stream),
		.parameters = parameters,
		.extra = extra,
		.blocks = config->grid[0] * config->grid[1] * config->grid[2],
		.threads = config->block[0] * config->block[1] * config->block[2],
	};

	RETURN_LAUNCHED(launch, next(config, function, parameters, extra));
}

static void record_module(enum eptrace_work_kind kind, const void *module)
{
	if (!process)
		return;
	process__lock();
	process__append(&(struct place){ .stream = EPTRACE_NO_STREAM, .time_ns = eptrace_now() },
			&(struct eptrace_operation){ .kind = kind, .number = (uintptr_t)module });
	process__unlock();
}

static int loaded(int result, void *const *module, const char *api)
{
	void *context = driver__current_context();

	if (result)
		return result;
	if (context)
		watcher__begin_tracing();
	record_module(EPTRACE_WORK_LOAD, *module);
	groups__record_load(context, api);
	return 0;
}

#define LOAD_HOOK(name, parameters, arguments)              \
	HOOK(name, parameters, arguments)                   \
	{                                                   \
		return loaded(next arguments, module, api); \
	}

#define JIT_OPTIONS void *jit_names, void *jit_values, unsigned jit_count
#define LIBRARY_OPTIONS JIT_OPTIONS, void *names, void *values, unsigned count

LOAD_HOOK(cuModuleLoad, (void **module, const void *code), (module, code))
LOAD_HOOK(cuModuleLoadData, (void **module, const void *code), (module, code))
LOAD_HOOK(cuModuleLoadFatBinary, (void **module, const void *code), (module, code))
LOAD_HOOK(cuModuleLoadDataEx,
	  (void **module, const void *code, unsigned count, void *names, void *values),
	  (module, code, count, names, values))
LOAD_HOOK(cuLibraryLoadData, (void **module, const void *code, LIBRARY_OPTIONS),
	  (module, code, jit_names, jit_values, jit_count, names, values, count))
LOAD_HOOK(cuLibraryLoadFromFile, (void **module, const void *code, LIBRARY_OPTIONS),
	  (module, code, jit_names, jit_values, jit_count, names, values, count))

#define UNLOAD_HOOK(name)                                           \
	HOOK(name, (void *module), (module))                        \
	{                                                           \
		bindings__forget_module(module);                    \
		int result = next(module);                          \
		kernels__forget_all();                              \
		if (!result)                                        \
			record_module(EPTRACE_WORK_UNLOAD, module); \
		return result;                                      \
	}

UNLOAD_HOOK(cuModuleUnload)
UNLOAD_HOOK(cuLibraryUnload)

static int freed(int result, uint64_t address, size_t bytes)
{
	if (!result && settings__layers())
		adapter_calls__memory_freed(address, bytes);
	return result;
}

/* Signal words are shared under every layer, and must not keep the job's memory alive. */
INTERPOSE(cuMemFree_v2, (uint64_t address), (address))
{
	if (settings__layers())
		ring__memory_freed(address, 0);
	return freed(next(address), address, 0);
}

INTERPOSE(cuMemUnmap, (uint64_t address, size_t bytes), (address, bytes))
{
	if (settings__layers())
		ring__memory_freed(address, bytes);
	return freed(next(address, bytes), address, bytes);
}
