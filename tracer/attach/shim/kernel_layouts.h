/* The names of NCCL EP's signalling kernels, and where their arguments lie. */
#ifndef TRACER_ATTACH_SHIM_KERNEL_LAYOUTS_H
#define TRACER_ATTACH_SHIM_KERNEL_LAYOUTS_H

#include <eptrace/format.h>

#include <stdbool.h>
#include <stddef.h>

enum argument_style {
	SEPARATE_ARGUMENTS, /* a position is a parameter's index */
	ONE_STRUCT,	    /* a position is an offset into the only parameter */
};

/* Position 0 is always the input tokens, so here it means that the kernel has no such argument. */
struct kernel_layout {
	const char *prefix;
	const char *suffix;
	enum eptrace_op op;
	enum argument_style style;
	size_t struct_bytes; /* 0: any */
	uint16_t key;	     /* what the probes look a binding up by */
	uint16_t barrier;
	uint16_t buffer;
	uint16_t signal_bank;
	uint16_t signal_offset;
	uint16_t cleaned_bank;
	uint16_t send_offset;
	uint16_t recv_offset;
	uint16_t payload_stride;
	uint16_t windows;
	uint16_t experts;
	uint16_t rank;
	uint16_t rank_count;
};

/* NULL for any other kernel. */
const struct kernel_layout *kernel_layout__find(const char *name);

#endif
