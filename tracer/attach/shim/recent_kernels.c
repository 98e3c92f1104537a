#include "tracer/attach/shim/recent_kernels.h"

#include <string.h>

enum { KEPT_KERNELS = 8 };

/* A reader may race with a launch, and `number` tells it so. */
static struct recent_kernel {
	_Atomic uint64_t number;
	void *context;
	struct eptrace_other_kernel kernel;
} recent[KEPT_KERNELS];

static _Atomic uint64_t count;

void recent_kernels__add(void *context, void *stream, const char *name)
{
	uint64_t number = atomic_fetch_add_explicit(&count, 1, memory_order_relaxed) + 1;
	struct recent_kernel *slot = &recent[number % KEPT_KERNELS];

	atomic_store_explicit(&slot->number, 0, memory_order_relaxed);
	atomic_thread_fence(memory_order_release);
	slot->context = context;
	slot->kernel.stream = (uintptr_t)stream;
	strncpy(slot->kernel.name, name, sizeof(slot->kernel.name) - 1);
	atomic_store_explicit(&slot->number, number, memory_order_release);
}

uint64_t recent_kernels__count(void)
{
	return count;
}

void recent_kernels__record(struct group *group)
{
	uint64_t newest = count;
	uint64_t number = atomic_exchange(&group->kernels_noted, newest) + 1;

	if (number + KEPT_KERNELS <= newest)
		number = newest - KEPT_KERNELS + 1;
	for (; number <= newest; number++) {
		const struct recent_kernel *slot = &recent[number % KEPT_KERNELS];
		struct eptrace_host_event event = { .kind = EPTRACE_OTHER_KERNEL };

		if (slot->number != number || slot->context != group->context)
			continue;
		event.body.other = slot->kernel;
		atomic_thread_fence(memory_order_acquire);
		if (slot->number == number)
			eptrace_ring__event(group->ring, &event);
	}
}
