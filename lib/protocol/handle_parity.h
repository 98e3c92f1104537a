/* Banks chosen on the host by a parity that each handle keeps, though the banks are the group's. */
#ifndef LIB_PROTOCOL_HANDLE_PARITY_H
#define LIB_PROTOCOL_HANDLE_PARITY_H

#include "protocol.h"

enum { HANDLE_PARITY };
enum { ARG_BANK, ARG_TAG };

PROTOCOL_FUNCTION void handle_parity__enqueue(struct protocol_words *handle,
					      struct protocol_call *call)
{
	if (!(call->phases & PROTOCOL_SEND))
		return;
	call->args.word[ARG_BANK] = handle->word[HANDLE_PARITY];
	handle->word[HANDLE_PARITY] ^= 1;
}

PROTOCOL_FUNCTION struct protocol_plan protocol__plan(const struct protocol_words *device,
						      const struct protocol_call *call)
{
	uint32_t bank = call->args.word[ARG_BANK];
	struct protocol_plan plan = {
		.first_slot = bank * call->ranks,
		.clean_bank = bank ^ 1,
		.payload_bank = bank,
		.tag = call->args.word[ARG_TAG],
		.reset_after_poll = false,
		.trap = false,
	};

	(void)device;
	if (call->accumulating) {
		/* Network signals: dispatch has a single bank, and combine's second one overlaps
		 * it. */
		plan.first_slot =
			call->op == PROTOCOL_DISPATCH ? call->ranks : (bank ^ 1) * call->ranks / 2;
		plan.clean_bank = PROTOCOL_NO_BANK;
		plan.reset_after_poll = true;
	}
	return plan;
}

PROTOCOL_FUNCTION void protocol__advance(struct protocol_words *device,
					 const struct protocol_call *call)
{
	(void)device;
	(void)call;
}

#endif
