/* Where a call's payload lies: see struct window_layout. */
#ifndef LIB_KERNEL_BANKS_H
#define LIB_KERNEL_BANKS_H

#include "pass.h"

KERNEL_FUNCTION struct choice *header_choices(char *header)
{
	return (struct choice *)(header + sizeof(struct row_header));
}

/* Offsets of the call's banks within a window. */
KERNEL_FUNCTION size_t pass__receive_offset(const struct pass *pass)
{
	const struct window_layout *offsets = &pass->args->offsets;

	return offsets->receive + pass->plan.payload_bank * offsets->bank_stride;
}

KERNEL_FUNCTION size_t pass__staging_offset(const struct pass *pass)
{
	const struct window_layout *offsets = &pass->args->offsets;

	return offsets->staging + pass->plan.payload_bank * offsets->bank_stride;
}

KERNEL_FUNCTION bool pass__fills_pool(const struct pass *pass)
{
	return pass->op == PROTOCOL_DISPATCH && pass->args->signalling == BY_BARRIERS;
}

/* The first row of this rank's run in the peer's bank. */
KERNEL_FUNCTION uint32_t pass__run_start(const struct pass *pass, uint32_t peer)
{
	const struct launch_args *args = pass->args;

	return pass__fills_pool(pass) ? args->state->run_starts[peer]
				      : args->rank * args->max_tokens;
}

struct message {
	char *row;
	char *header;
};

KERNEL_FUNCTION struct message message_at(const struct launch_args *args, char *bank, size_t row)
{
	struct message message = { bank + row_offset(args, row), bank + header_offset(args, row) };

	return message;
}

/* Where to write row `slot` of those for `peer`: in the peer's own memory if the GPU can. */
KERNEL_FUNCTION struct message pass__outgoing(const struct pass *pass, uint32_t peer, uint32_t slot)
{
	const struct launch_args *args = pass->args;

	if (args->offsets.staging)
		return message_at(args, args->window + pass__staging_offset(pass),
				  peer * args->max_tokens + slot);
	return message_at(args, args->state->windows[peer] + pass__receive_offset(pass),
			  pass__run_start(pass, peer) + slot);
}

KERNEL_FUNCTION struct message pass__incoming(const struct pass *pass, uint32_t row)
{
	return message_at(pass->args, pass->args->window + pass__receive_offset(pass), row);
}

#endif
