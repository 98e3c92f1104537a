/* Compiled once for each protocol, with PROTOCOL_FILE, PROTOCOL_NAME and PROTOCOL_SYMBOL defined.
 */
#include PROTOCOL_FILE

__attribute__((visibility("default"))) const struct protocol PROTOCOL_SYMBOL = {
	.name = PROTOCOL_NAME,
	.rules = protocol__rules,
	.enqueue = protocol__enqueue,
	.plan = protocol__plan,
	.advance = protocol__advance,
	.encode = protocol__encode,
	.accepts = protocol__accepts,
	.count = protocol__count,
};
