/* The build defines BUILTIN_PROTOCOLS, and tells the assembler where the fatbins are. */
#include "images.h"

#include <string.h>

#define PROTOCOL(name)                                  \
	__asm__(".pushsection .rodata\n"                \
		".balign 16\n" #name "_kernel_image:\n" \
		".incbin \"" #name ".fatbin\"\n"        \
		".popsection");                         \
	extern const char name##_kernel_image[] __attribute__((visibility("hidden")));
BUILTIN_PROTOCOLS
#undef PROTOCOL

const void *builtin_kernel_image(const char *protocol)
{
#define PROTOCOL(name)                    \
	if (strcmp(protocol, #name) == 0) \
		return name##_kernel_image;
	BUILTIN_PROTOCOLS
	return NULL;
}
