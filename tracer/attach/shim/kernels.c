#include "tracer/attach/shim/kernels.h"

#include "tracer/attach/shim/bindings.h"
#include "tracer/attach/shim/driver.h"
#include "tracer/attach/shim/kernel_layouts.h"
#include "tracer/attach/shim/regions.h"
#include "tracer/ring/say.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { EXTRA_BUFFER_POINTER = 1 };

struct known_kernel {
	const void *function;
	const struct kernel_layout *layout;
	enum kernel_role role;
	uint64_t binding;
	struct known_kernel *next;
};

static const char *argument_struct(const struct kernel_launch *launch)
{
	if (launch->parameters)
		return launch->parameters[0];
	for (void *const *pair = launch->extra; pair && pair[0]; pair += 2) {
		if ((uintptr_t)pair[0] == EXTRA_BUFFER_POINTER)
			return pair[1];
	}
	return NULL;
}

static uint64_t read_argument(const struct kernel_launch *launch,
			      const struct kernel_layout *layout, uint16_t position, size_t bytes)
{
	uint64_t value = 0;

	if (position && layout->style == SEPARATE_ARGUMENTS)
		memcpy(&value, launch->parameters[position], bytes);
	else if (position)
		memcpy(&value, argument_struct(launch) + position, bytes);
	return value;
}

#define READ_64(field) read_argument(launch, layout, layout->field, sizeof(uint64_t))
#define READ_32(field) read_argument(launch, layout, layout->field, sizeof(uint32_t))

/* The structs have no version, so a layout counts only where it reads back what we know. */
static bool layout_fits(const struct group *group, const struct kernel_launch *launch,
			const struct kernel_layout *layout)
{
	if (layout->style == ONE_STRUCT) {
		size_t bytes = driver__first_parameter_bytes(launch->function);

		if (!argument_struct(launch) || bytes < layout->key + sizeof(uint64_t) ||
		    (layout->struct_bytes && bytes != layout->struct_bytes))
			return false;
	} else if (!launch->parameters) {
		return false;
	}
	if (layout->barrier)
		return group__is(group, NCCL_EP_HIGH_THROUGHPUT);
	return banks__are_known(group) && READ_32(experts) == group->config.experts &&
	       READ_32(rank) == group->communicator.rank &&
	       READ_32(rank_count) == group->communicator.rank_count;
}

static void release_bindings(struct group *group)
{
	for (struct known_kernel *kernel = group->kernels; kernel; kernel = kernel->next) {
		if (kernel->binding)
			bindings__release(kernel->binding);
		kernel->binding = 0;
	}
}

static void explain_missing_probes(const struct kernel_layout *layout, int err)
{
	const char *cache = getenv("NCCL_EP_JIT_CACHE_DIR");

	if (err == -EPROTO)
		SAY_ONCE("no device events: this NCCL EP's kernels take arguments of a new layout");
	else if (err != -ENOENT)
		SAY_ONCE("no device events: cannot bind the probes of %s: %s", layout->prefix,
			 err == -ENOSPC ? "too many groups" : strerror(-err));
	else if (layout->style == ONE_STRUCT)
		SAY_ONCE("no device events: %s was compiled without probes; see %s/*/compile.log",
			 layout->prefix, cache ? cache : "NCCL_EP_JIT_CACHE_DIR");
}

/* Calls are counted on the device, so one kernel without probes switches off all of the group's. */
static void bind_probes(struct group *group, struct known_kernel *kernel,
			const struct kernel_launch *launch, bool fits)
{
	const struct kernel_layout *layout = kernel->layout;
	int err = fits ? bindings__add(group, launch->function, READ_64(key), &kernel->binding)
		       : -EPROTO;

	if (err) {
		explain_missing_probes(layout, err);
		release_bindings(group);
	} else if (layout->barrier) {
		regions__add_barrier(group, layout->op, READ_64(barrier));
	}
	group->probes = err ? PROBES_NONE : PROBES_BOUND;
	group__note_layers(group);
}

static struct known_kernel *learn(struct group *group, const struct kernel_launch *launch)
{
	const struct kernel_layout *layout = kernel_layout__find(
		launch->name ? launch->name : driver__kernel_name(launch->function));
	struct known_kernel *kernel = malloc(sizeof(*kernel));

	if (!kernel)
		return NULL;
	*kernel =
		(struct known_kernel){ launch->function, layout, KERNEL_HELPER, 0, group->kernels };
	group->kernels = kernel;
	if (!layout)
		return kernel;

	bool fits = layout_fits(group, launch, layout);

	kernel->role = fits && !layout->barrier ? KERNEL_WITH_BANKS : KERNEL_OPAQUE;
	if (group->probes != PROBES_NONE)
		bind_probes(group, kernel, launch, fits);
	return kernel;
}

enum kernel_role kernels__inspect(struct group *group, const struct kernel_launch *launch,
				  struct bank_arguments *arguments)
{
	struct known_kernel *kernel = group->kernels;

	while (kernel && kernel->function != launch->function)
		kernel = kernel->next;
	if (!kernel)
		kernel = learn(group, launch);
	if (!kernel || kernel->role != KERNEL_WITH_BANKS)
		return kernel ? kernel->role : KERNEL_HELPER;

	const struct kernel_layout *layout = kernel->layout;

	*arguments = (struct bank_arguments){
		.buffer = layout->buffer ? READ_64(buffer)
					 : READ_64(signal_bank) - READ_64(signal_offset),
		.signal_bank = READ_64(signal_bank),
		.cleaned_bank = READ_64(cleaned_bank),
		.send_offset = READ_64(send_offset),
		.recv_offset = READ_64(recv_offset),
		.payload_stride = READ_64(payload_stride),
		.windows = READ_64(windows),
	};
	return KERNEL_WITH_BANKS;
}

void kernels__forget(struct group *group)
{
	release_bindings(group);
	while (group->kernels) {
		struct known_kernel *kernel = group->kernels;

		group->kernels = kernel->next;
		free(kernel);
	}
}
