#include "tracer/attach/shim/launch.h"

#include "tracer/attach/shim/driver.h"
#include "tracer/attach/shim/memory_ids.h"

#include <string.h>

enum { EXTRA_BUFFER_POINTER = 1 };

static const char *argument_block(const struct launch *launch)
{
	for (void *const *pair = launch->extra; pair && pair[0]; pair += 2) {
		if ((uintptr_t)pair[0] == EXTRA_BUFFER_POINTER)
			return pair[1];
	}
	return NULL;
}

static bool read_argument(const void *of_launch, uint64_t offset, void *to, size_t bytes)
{
	const struct launch *launch = of_launch;
	const struct adapted_kernel *kernel = launch->kernel.adapted;
	size_t index = 0;

	for (size_t end = kernel->parameter_count; index + 1 < end;) {
		size_t middle = (index + end) / 2;

		if (kernel->parameters[middle].offset <= offset)
			index = middle;
		else
			end = middle;
	}

	struct parameter parameter = kernel->parameters[index];
	uint64_t within = offset - parameter.offset;
	const char *block = argument_block(launch);

	if (parameter.bytes < bytes || within > parameter.bytes - bytes ||
	    (!launch->parameters && !block))
		return false;
	memcpy(to, block ? block + offset : (const char *)launch->parameters[index] + within,
	       bytes);
	return true;
}

static bool read_memory(uint64_t address, void *to, size_t bytes)
{
	return driver__read(to, address, bytes) == 0;
}

static uint64_t evaluate(const struct launch *launch, int index, bool may_load, uint64_t value)
{
	const struct formula_inputs inputs = {
		.read_argument = read_argument,
		.read_memory = may_load ? read_memory : NULL,
		.launch = launch,
		.blocks = launch->blocks,
		.threads = launch->threads,
		.constants = &launch->kernel.adapted->constants,
		.memory_id = memory_ids__find,
	};

	formulas__evaluate(launch->kernel.adapted->formulas, index, &inputs, &value);
	return value;
}

uint64_t launch__value_at(const struct launch *launch, int index, uint64_t otherwise)
{
	return evaluate(launch, index, false, otherwise);
}

uint64_t launch__value(const struct launch *launch, struct span name, uint64_t otherwise)
{
	return evaluate(launch, formulas__find(launch->kernel.adapted->formulas, name), true,
			otherwise);
}
