#include "tracer/attach/shim/kernel_layouts.h"

#include "tracer/attach/nccl_ep_build.h"

#include <string.h>

static const struct kernel_layout layouts[] = {
	{
		.prefix = PREBUILT_DISPATCH_PREFIX,
		.suffix = PREBUILT_DISPATCH_SUFFIX,
		.op = EPTRACE_DISPATCH,
		.style = SEPARATE_ARGUMENTS,
		.signal_bank = 15,
		.send_offset = 16,
		.recv_offset = 17,
		.signal_offset = 18,
		.cleaned_bank = 21,
		.experts = 28,
		.rank = 29,
		.rank_count = 30,
		.key = 36,
		.windows = 37,
	},
	{
		.prefix = PREBUILT_COMBINE_PREFIX,
		.suffix = PREBUILT_COMBINE_SUFFIX,
		.op = EPTRACE_COMBINE,
		.style = SEPARATE_ARGUMENTS,
		.signal_bank = 10,
		.send_offset = 11,
		.recv_offset = 12,
		.signal_offset = 13,
		.cleaned_bank = 15,
		.experts = 22,
		.rank = 23,
		.rank_count = 24,
		.key = 30,
		.windows = 31,
	},
	{
		.prefix = "nccl_ep_jit_ll_dispatch_kernel",
		.op = EPTRACE_DISPATCH,
		.style = ONE_STRUCT,
		.struct_bytes = 320,
		.buffer = 112,
		.send_offset = 120,
		.recv_offset = 128,
		.key = 184,
		.payload_stride = 192,
		.experts = 220,
		.rank = 224,
		.rank_count = 228,
		.windows = 264,
	},
	{
		.prefix = "nccl_ep_jit_ll_combine_kernel",
		.op = EPTRACE_COMBINE,
		.style = ONE_STRUCT,
		.struct_bytes = 232,
		.buffer = 72,
		.send_offset = 80,
		.recv_offset = 88,
		.key = 128,
		.payload_stride = 136,
		.experts = 164,
		.rank = 168,
		.rank_count = 172,
		.windows = 208,
	},
	{
		.prefix = "nccl_ep_jit_ht_dispatch_kernel",
		.op = EPTRACE_DISPATCH,
		.style = ONE_STRUCT,
		.barrier = 48,
		.key = 120,
	},
	{
		.prefix = "nccl_ep_jit_ht_combine_kernel",
		.op = EPTRACE_COMBINE,
		.style = ONE_STRUCT,
		.barrier = 72,
		.key = 120,
	},
};

static bool ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text);

	return length >= strlen(suffix) && !strcmp(text + length - strlen(suffix), suffix);
}

const struct kernel_layout *kernel_layout__find(const char *name)
{
	for (size_t i = 0; i < sizeof(layouts) / sizeof(layouts[0]); i++) {
		const struct kernel_layout *layout = &layouts[i];

		if (!strncmp(name, layout->prefix, strlen(layout->prefix)) &&
		    (!layout->suffix || ends_with(name, layout->suffix)))
			return layout;
	}
	return NULL;
}
