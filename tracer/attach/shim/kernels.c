#include "tracer/attach/shim/kernels.h"

#include "base/intern.h"
#include "tracer/attach/shim/driver.h"
#include "tracer/attach/shim/process.h"
#include "tracer/attach/shim/settings.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_PARAMETERS = 256, COUNTED_LAUNCHES = 255 };

struct known_kernel {
	void *function;
	struct kernel kernel;
};

static struct intern known = { sizeof(struct known_kernel), sizeof(void *), .count = 0 };

/* Another thread may still be launching one that has been forgotten, so all are kept. */
static const struct adapted_kernel *newest;

static const struct adapted_kernel *adapt(void *function, const char *name)
{
	const struct site_files *adapters = settings__adapters();
	struct parameter parameters[MAX_PARAMETERS];
	size_t count = 0;
	size_t offset;
	size_t bytes;

	if (!site_files__find(adapters, span__of(name), 0))
		return NULL;
	for (; count < MAX_PARAMETERS && driver__parameter(function, count, &offset, &bytes);
	     count++)
		parameters[count] = (struct parameter){ (uint32_t)offset, (uint32_t)bytes };

	struct adapted_kernel *kernel = malloc(sizeof(*kernel) + count * sizeof(*parameters));
	size_t total = count ? parameters[count - 1].offset + parameters[count - 1].bytes : 0;

	if (!kernel)
		return NULL;
	kernel->block = site_files__find(adapters, span__of(name), total);
	kernel->formulas = count && site_block__fits(kernel->block, total)
				   ? formulas__compile(kernel->block)
				   : NULL;
	kernel->constants = formula_constants__of(span__of(name), total);
	kernel->parameter_count = count;
	memcpy(kernel->parameters, parameters, count * sizeof(*parameters));
	kernel->earlier = __atomic_exchange_n(&newest, kernel, __ATOMIC_RELAXED);
	return kernel;
}

static struct kernel learn(void *function, uint32_t launches)
{
	const char *name = driver__kernel_name(function);
	const char *nccl = strstr(name, "nccl");
	struct kernel kernel = {
		.is_nccls = nccl && strstr(nccl, "DevKernel"),
		.adapted = adapt(function, name),
	};

	process__lock();
	kernel.name = process__name(name);

	int number = intern__add(&known, (const void *)&function);

	if (number >= 0) {
		struct known_kernel *entry = intern__at(&known, (uint32_t)number);

		entry->kernel = kernel;
		entry->kernel.launches = launches;
	}
	process__unlock();
	return kernel;
}

struct kernel kernels__find(void *function, uint32_t launches)
{
	struct kernel kernel = { 0 };

	process__lock();

	int number = intern__find(&known, (const void *)&function);

	if (number >= 0) {
		struct known_kernel *entry = intern__at(&known, (uint32_t)number);

		kernel = entry->kernel;
		if (kernel.launches < COUNTED_LAUNCHES)
			entry->kernel.launches += launches;
	}
	process__unlock();
	return number >= 0 ? kernel : learn(function, launches);
}

void kernels__forget_all(void)
{
	process__lock();
	intern__release(&known);
	known = (struct intern){ sizeof(struct known_kernel), sizeof(void *), .count = 0 };
	process__unlock();
}
