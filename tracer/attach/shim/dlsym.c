/*
 * dlsym() on a library's own handle, as ctypes calls it, goes past a preloaded library. So the shim
 * has a dlsym() too, which answers for the functions that it wraps. Any other lookup jumps to the
 * real one with the caller's return address in place, which is what RTLD_NEXT goes by.
 *
 * Sanitizers call dlsym() before their own string functions work, so that path uses none.
 */
#include "tracer/attach/shim/loader.h"
#include "tracer/attach/shim/wrappers.h"

#include <dlfcn.h>
#include <stdatomic.h>

#define UNSANITIZED __attribute__((no_sanitize("address", "thread", "undefined")))

typedef void *dlsym_function(void *handle, const char *name);

dlsym_function *dlsym__choose(const char *name);

#if defined(__x86_64__)
#define FIRST_GLIBC "GLIBC_2.2.5"
#define JUMP_TO_CHOSEN                          \
	"endbr64\n"                             \
	"push %rdi\n push %rsi\n push %rsi\n"   \
	".cfi_adjust_cfa_offset 24\n"           \
	"mov %rsi, %rdi\n call dlsym__choose\n" \
	"pop %rsi\n pop %rsi\n pop %rdi\n"      \
	".cfi_adjust_cfa_offset -24\n"          \
	"jmp *%rax\n"
#elif defined(__aarch64__)
#define FIRST_GLIBC "GLIBC_2.17"
#define JUMP_TO_CHOSEN                                      \
	"hint 34\n"                                         \
	"stp x29, x30, [sp, -32]!\n stp x0, x1, [sp, 16]\n" \
	".cfi_adjust_cfa_offset 32\n .cfi_offset 30, -24\n" \
	"mov x0, x1\n bl dlsym__choose\n mov x16, x0\n"     \
	"ldp x0, x1, [sp, 16]\n ldp x29, x30, [sp], 32\n"   \
	".cfi_adjust_cfa_offset -32\n .cfi_restore 30\n"    \
	"br x16\n"
#else
#error "NCCL runs on x86-64 and AArch64 only"
#endif

__asm__(".pushsection .text\n .balign 16\n .globl dlsym\n .type dlsym, %function\n"
	"dlsym:\n .cfi_startproc\n" JUMP_TO_CHOSEN ".cfi_endproc\n"
	".size dlsym, . - dlsym\n .popsection\n");

UNSANITIZED static dlsym_function *next_dlsym(void)
{
	static dlsym_function *_Atomic next;

	if (!next) {
		dlsym_function *from_libc = dlvsym(RTLD_NEXT, "dlsym", FIRST_GLIBC);

		/* Another preloaded library may have one as well. */
		next = from_libc(RTLD_NEXT, "dlsym");
	}
	return next;
}

void *loader__dlsym(void *handle, const char *name)
{
	return next_dlsym()(handle, name);
}

/* A wrapper is on offer only for the library that it would call, and only once that is loaded. */
static void *find_wrapper(void *handle, const char *name)
{
	void *wrapper = wrappers__find(name);
	void *wrapped = loader__find(name);
	void *found = loader__dlsym(handle, name);

	if (found == wrapper && !wrapped)
		return loader__dlsym(RTLD_NEXT, name); /* fails, with a message for dlerror() */
	return found && found == wrapped && handle != RTLD_NEXT ? wrapper : found;
}

UNSANITIZED static bool starts_with(const char *text, const char *prefix)
{
	while (*prefix && *text == *prefix) {
		text++;
		prefix++;
	}
	return !*prefix;
}

UNSANITIZED __attribute__((used)) dlsym_function *dlsym__choose(const char *name)
{
	return starts_with(name, "ncclEp") && wrappers__find(name) ? find_wrapper : next_dlsym();
}
