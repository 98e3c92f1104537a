/* Signals with no generation in them: any nonzero word has arrived. */
#ifndef LIB_PROTOCOL_PLAIN_SIGNAL_H
#define LIB_PROTOCOL_PLAIN_SIGNAL_H

#include "protocol.h"

PROTOCOL_FUNCTION uint32_t protocol__encode(const struct protocol_call *call,
					    const struct protocol_plan *plan, uint32_t count)
{
	(void)plan;
	if (call->op == PROTOCOL_COMBINE)
		return 1;
	return call->accumulating ? count + 1 : 0U - (count + 1);
}

PROTOCOL_FUNCTION bool protocol__accepts(const struct protocol_call *call,
					 const struct protocol_plan *plan, uint32_t word)
{
	(void)call;
	(void)plan;
	return word != 0;
}

PROTOCOL_FUNCTION int32_t protocol__count(const struct protocol_call *call, uint32_t word)
{
	return (int32_t)((call->accumulating ? word : 0U - word) - 1);
}

#endif
