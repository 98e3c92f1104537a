#include "builtin.h"

#include <string.h>

#define PROTOCOL(name) extern const struct protocol name##_protocol;
BUILTIN_PROTOCOLS
#undef PROTOCOL

const struct protocol *protocol__builtin(const char *name)
{
#define PROTOCOL(name) &name##_protocol,
	static const struct protocol *const protocols[] = { BUILTIN_PROTOCOLS NULL };

	for (const struct protocol *const *protocol = protocols; *protocol; protocol++) {
		if (strcmp((*protocol)->name, name) == 0)
			return *protocol;
	}
	return NULL;
}

const char *protocol__builtin_names(void)
{
#undef PROTOCOL
#define PROTOCOL(name) ", " #name
	static const char list[] = BUILTIN_PROTOCOLS;

	return list + strlen(", ");
}
