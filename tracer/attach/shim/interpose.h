/*
 * Puts the shim in front of another library's function, however the job gets at it: by linking, by
 * dlsym() or by cuGetProcAddress(). Each copy of that library keeps reaching its own.
 *
 *   INTERPOSE(cuMemFree_v2, (uint64_t address), (address))
 *   {
 *           return next(address);
 *   }
 */
#ifndef TRACER_ATTACH_SHIM_INTERPOSE_H
#define TRACER_ATTACH_SHIM_INTERPOSE_H

#include "tracer/attach/shim/loader.h"

enum {
	INTERPOSED_COPIES = 3,
	INTERPOSED_NOT_LOADED = 3, /* an error both to CUDA and to NCCL */
};

struct entry_point {
	const char *name;
	void *exported;
	/* A pointer to next[i] is handed out as stand_ins[i]. */
	void *stand_ins[INTERPOSED_COPIES];
	void *_Atomic next[INTERPOSED_COPIES];
	/* Whom `exported` calls: the same for all, or else one for each caller. */
	void *_Atomic linked;
	struct local_link *_Atomic local_links;
};

/* The innermost function that this thread has been passed on to. */
extern _Thread_local const void *interposed_callee;

struct entry_point *entry_point__find(const char *name);

/* The stand-in for `function`, or that itself if there are too many copies. */
void *entry_point__swap(struct entry_point *entry, void *function);

/* The same for what cuGetProcAddress() gave for `name`, which is a symbol less its suffixes. */
void *entry_point__swap_in_driver(const char *name, void *function);

/* What the code at `caller` would have been linked to, or NULL. */
void *entry_point__link(struct entry_point *entry, const void *caller);

/* NOLINTBEGIN(bugprone-macro-parentheses): declarators and argument lists */
#define UNPACK(...) __VA_ARGS__

/* clang-format off */
#define STAND_IN(type, failure, name, function, parameters, arguments, callee)           \
	type function parameters                                                         \
	{                                                                                \
		name##_function *next = callee;                                          \
		const void *outer = interposed_callee;                                   \
                                                                                         \
		interposed_callee = next;                                                \
		type result = next ? name##_hook(next, UNPACK arguments) : failure;      \
		interposed_callee = outer;                                               \
		return result;                                                           \
	}

#define STAND_IN_COPY(type, failure, name, copy, parameters, arguments)                  \
	static STAND_IN(type, failure, name, name##_##copy, parameters, arguments,       \
			name##_entry.next[copy])

/* `failure` is the result where the function has not been loaded. */
#define INTERPOSE_RETURNING(type, failure, name, parameters, arguments)                  \
	typedef type name##_function parameters;                                         \
	static type name##_hook(name##_function *next, UNPACK parameters);               \
	static struct entry_point name##_entry;                                          \
	SHIM_EXPORT STAND_IN(type, failure, name, name, parameters, arguments,           \
		entry_point__link(&name##_entry, __builtin_return_address(0)))           \
	STAND_IN_COPY(type, failure, name, 0, parameters, arguments)                     \
	STAND_IN_COPY(type, failure, name, 1, parameters, arguments)                     \
	STAND_IN_COPY(type, failure, name, 2, parameters, arguments)                     \
	static struct entry_point name##_entry = {                                       \
		#name, name, { name##_0, name##_1, name##_2 }, .linked = NULL            \
	};                                                                               \
	static struct entry_point *name##_listed                                         \
		__attribute__((used, section("entry_points"))) = &name##_entry;          \
	static type name##_hook(name##_function *next, UNPACK parameters)
/* clang-format on */

#define INTERPOSE(name, parameters, arguments) \
	INTERPOSE_RETURNING(int, INTERPOSED_NOT_LOADED, name, parameters, arguments)
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
