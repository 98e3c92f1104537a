#include "adapters/nccl-ep/shim/arguments.h"

#include "adapters/nccl-ep/shim/regions.h"
#include "tracer/adapter/fields.h"
#include "tracer/attach/shim/settings.h"
#include "tracer/ring/session.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* The values of nccl-ep.adapter that are read from each launch. */
enum value {
	BUFFER,
	POLLED_BANK,
	CLEANED_BANK,
	SEND_OFFSET,
	RECV_OFFSET,
	PAYLOAD_STRIDE,
	WINDOWS,
	VALUE_COUNT
};

static const char *const value_names[VALUE_COUNT] = {
	"buffer",      "polled_bank",	 "cleaned_bank", "send_offset",
	"recv_offset", "payload_stride", "windows",
};

/* All that the structs of the kernels' arguments need. */
#define HEADERS "{../nccl_ep.h,*.h,*.hpp,device/*.cuh}"

struct known_kernel {
	const struct adapted_kernel *named; /* as the shim found it by its name */
	struct adapted_kernel *adapted;	    /* with its fields found */
	struct fitted_block *fitted;
	struct formulas *formulas;
	bool has_banks;
	bool is_counted; /* by its probes */
	int indices[VALUE_COUNT];
	struct known_kernel *next;
};

static uint64_t value(const struct launch *launch, const char *name)
{
	return launch__value(launch, span__of(name), 0);
}

/* The arguments have no version, so the adapter counts only where it reads back what we know. */
static bool reads_back(const struct traced_group *group, const struct launch *launch)
{
	const uint32_t rank = group->communicator.rank;

	if (launch__value(launch, span__of("rank"), rank) != rank)
		return false;
	if (traced_group__is(group, NCCL_EP_HIGH_THROUGHPUT))
		return true;
	return banks__are_known(group) && value(launch, "experts") == group->config.experts &&
	       value(launch, "ranks") == group->communicator.rank_count;
}

static bool find_fields(const struct traced_group *group, struct known_kernel *kernel,
			void *function)
{
	const struct adapted_kernel *named = kernel->named;
	const size_t bytes = sizeof(*named) + named->parameter_count * sizeof(*named->parameters);
	struct text_file headers = span__length(named->block->fields)
					   ? nccl_ep_build__read_headers(group->build, HEADERS)
					   : (struct text_file){ 0 };

	kernel->fitted =
		fitted_block__choose(settings__adapters(), span__of(driver__kernel_name(function)),
				     named->constants.argument_bytes, headers.text, NULL, NULL);
	free(headers.bytes);
	kernel->formulas = kernel->fitted ? formulas__compile(&kernel->fitted->block) : NULL;
	kernel->adapted = kernel->formulas && named->parameter_count ? malloc(bytes) : NULL;
	if (!kernel->adapted)
		return false;
	memcpy(kernel->adapted, named, bytes);
	kernel->adapted->block = &kernel->fitted->block;
	kernel->adapted->formulas = kernel->formulas;
	return kernel->fitted->can_start;
}

static void explain_missing_probes(void *function)
{
	const char *name = driver__kernel_name(function);
	const char *cache = getenv("NCCL_EP_JIT_CACHE_DIR");

	if (span__starts_with(span__of(name), "nccl_ep_jit_"))
		SAY_ONCE_A_JOB(
			"no device events from %s: it was compiled without probes; see %s/*/compile.log",
			name, cache ? cache : "NCCL_EP_JIT_CACHE_DIR");
	else
		SAY_ONCE_A_JOB(
			"no device events: this NCCL EP's low-latency kernels are prebuilt, so its "
			"signals are read only at a fault");
}

static bool bind_probes(struct traced_group *group, const struct launch *launch)
{
	const uint64_t key = value(launch, "key");

	if (group->base.probes == PROBES_NONE)
		return false;

	const bool is_first = group->base.probes == PROBES_UNDECIDED;
	int err = group__bind_probes(&group->base, launch->function, key);

	if (err == -ENOENT)
		explain_missing_probes(launch->function);
	if (err)
		return false;
	if (site_block__has(launch->kernel.adapted->block, SITE_WAIT))
		(void)group__bind_long_waits(&group->base, launch->function, key);
	if (is_first && group->buffer.described && group->buffer.is_real)
		regions__add_peers(group, value(launch, "windows"));
	return true;
}

static void meet(struct traced_group *group, struct known_kernel *kernel, struct launch launch)
{
	const struct site_block *block = kernel->named->block;
	const bool is_found = find_fields(group, kernel, launch.function);

	launch.kernel.adapted = kernel->adapted;

	const bool is_partial = kernel->fitted && !kernel->fitted->is_whole;
	const bool can_bind =
		is_found && value(&launch, "key") && (is_partial || reads_back(group, &launch));

	if (is_partial)
		SAY_ONCE_A_JOB("no signals from %s: %s, by the headers in %s",
			       driver__kernel_name(launch.function), kernel->fitted->why.text,
			       group->build->source[0] ? group->build->source : "NCCL_EP_HOME");
	else if (!can_bind)
		SAY_ONCE_A_JOB("no signals: this NCCL EP's kernels take arguments of a new layout");
	if (!can_bind)
		return;

	const uint64_t barrier = is_partial ? 0 : value(&launch, "barrier");

	kernel->is_counted = bind_probes(group, &launch);
	if (barrier)
		regions__add_barrier(group, block->is_combine ? EPTRACE_COMBINE : EPTRACE_DISPATCH,
				     barrier);
	kernel->has_banks = !is_partial && banks__are_known(group);
	for (size_t i = 0; i < VALUE_COUNT; i++)
		kernel->indices[i] = formulas__find(kernel->formulas, span__of(value_names[i]));
}

static const struct known_kernel *find(struct traced_group *group, const struct launch *launch)
{
	struct known_kernel *kernel = group->kernels;

	while (kernel && kernel->named != launch->kernel.adapted)
		kernel = kernel->next;
	if (kernel || !(kernel = malloc(sizeof(*kernel))))
		return kernel;
	*kernel = (struct known_kernel){ .named = launch->kernel.adapted, .next = group->kernels };
	group->kernels = kernel;
	meet(group, kernel, *launch);
	return kernel;
}

bool arguments__read(struct traced_group *group, struct launch *launch,
		     struct bank_arguments *arguments)
{
	const struct known_kernel *kernel = find(group, launch);
	struct launch fitted = *launch;
	uint64_t values[VALUE_COUNT];

	launch->is_counted = kernel && kernel->is_counted;
	if (!kernel || !kernel->has_banks)
		return false;
	fitted.kernel.adapted = kernel->adapted;
	/* A bank that the device chooses is unknown, and so 0. */
	for (size_t i = 0; i < VALUE_COUNT; i++)
		values[i] = launch__value_at(&fitted, kernel->indices[i], 0);
	*arguments = (struct bank_arguments){
		.buffer = values[BUFFER],
		.signal_bank = values[POLLED_BANK],
		.cleaned_bank = values[CLEANED_BANK],
		.send_offset = values[SEND_OFFSET],
		.recv_offset = values[RECV_OFFSET],
		.payload_stride = values[PAYLOAD_STRIDE],
		.windows = values[WINDOWS],
	};
	return true;
}

void arguments__forget_kernels(struct traced_group *group)
{
	while (group->kernels) {
		struct known_kernel *kernel = group->kernels;

		group->kernels = kernel->next;
		free(kernel->adapted);
		formulas__free(kernel->formulas);
		fitted_block__free(kernel->fitted);
		free(kernel);
	}
}
