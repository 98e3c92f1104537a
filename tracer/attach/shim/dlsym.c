/*
 * dlsym() on a library's own handle, as the CUDA runtime and ctypes call it, goes past a preloaded
 * library. So the shim has a dlsym() too, which answers for the functions that it stands in front
 * of. Any other call jumps to the real one with the caller's return address in place, which is what
 * RTLD_NEXT goes by. There must be no dlopen() here: Nsight Compute finds itself by that name.
 *
 * Sanitizers call dlsym() before their own string functions work, so that path uses none.
 */
#include "tracer/attach/shim/interpose.h"
#include "tracer/attach/shim/nccl_plugin.h"

#include <dlfcn.h>

/* dlsym__choose() gets the two arguments, and returns the function that is to have them. */
#if defined(__x86_64__)
#define JUMP_TO_CHOSEN                        \
	"endbr64\n"                           \
	"push %rdi\n push %rsi\n push %rsi\n" \
	".cfi_adjust_cfa_offset 24\n"         \
	"call dlsym__choose\n"                \
	"pop %rsi\n pop %rsi\n pop %rdi\n"    \
	".cfi_adjust_cfa_offset -24\n"        \
	"jmp *%rax\n"
#elif defined(__aarch64__)
#define JUMP_TO_CHOSEN                                      \
	"hint 34\n"                                         \
	"stp x29, x30, [sp, -32]!\n stp x0, x1, [sp, 16]\n" \
	".cfi_adjust_cfa_offset 32\n .cfi_offset 30, -24\n" \
	"bl dlsym__choose\n mov x16, x0\n"                  \
	"ldp x0, x1, [sp, 16]\n ldp x29, x30, [sp], 32\n"   \
	".cfi_adjust_cfa_offset -32\n .cfi_restore 30\n"    \
	"br x16\n"
#else
#error "CUDA runs on x86-64 and AArch64 only"
#endif

__asm__(".pushsection .text\n .balign 16\n .globl dlsym\n .type dlsym, %function\n"
	"dlsym:\n .cfi_startproc\n" JUMP_TO_CHOSEN ".cfi_endproc\n"
	".size dlsym, . - dlsym\n .popsection\n");

void *dlsym__choose(void *handle, const char *name);

/* A stand-in is on offer only where the job would have found the function without the shim. */
static void *find_stand_in(void *handle, const char *name)
{
	const void *caller = __builtin_return_address(0);
	struct entry_point *entry = entry_point__find(name);
	void *found = loader__dlsym(handle, name);

	if (found == entry->exported) {
		found = loader__find_for(handle == RTLD_DEFAULT ? caller : NULL, name);
		if (!found)
			return loader__dlsym(RTLD_NEXT, name); /* fails, for dlerror()'s sake */
	}
	return found && !loader__is_in_shim(caller) ? entry_point__swap(entry, found) : found;
}

/* Returns what follows `prefix`, or NULL. */
UNSANITIZED static const char *after(const char *text, const char *prefix)
{
	while (*prefix && *text == *prefix) {
		text++;
		prefix++;
	}
	return *prefix ? NULL : text;
}

UNSANITIZED __attribute__((used)) void *dlsym__choose(void *handle, const char *name)
{
	const char *rest = after(name, "cu") ? after(name, "cu") : after(name, "nccl");
	bool may_be_ours = (rest && *rest >= 'A' && *rest <= 'Z') || after(name, "nvshmem");

	/* RTLD_NEXT is how another preloaded library looks for the function behind its own. */
	if (!may_be_ours || handle == RTLD_NEXT)
		return loader__next_dlsym();
	if (after(name, NCCL_PLUGIN_SYMBOL))
		return nccl_plugin__find;
	return entry_point__find(name) ? find_stand_in : loader__next_dlsym();
}
