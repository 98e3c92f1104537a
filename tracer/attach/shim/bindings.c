#include "tracer/attach/shim/bindings.h"

#include "base/array.h"
#include "tracer/attach/shim/driver.h"
#include "tracer/attach/shim/settings.h"
#include "tracer/ptx/binding.h"
#include "tracer/ring/ring.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

/* Kernels that release 0.1 has compiled have the same table, but know no packed frames. */
#define UNPACKED_BINDINGS_SYMBOL "eptrace_bindings_v1"

struct bound {
	const struct eptrace_ring *ring;
	const void *module;
	const void *library; /* that the module belongs to, if the driver tells */
	uint64_t address;
	struct eptrace_binding binding;
};

/* Ranks that are threads of one process share the tables. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static ARRAY_OF(struct bound) all;

static bool has_symbol(void *function, const char *name)
{
	struct cuda_thread_state before = cuda_driver__enter(cuda, driver__current_context());
	uint64_t address;
	size_t bytes;
	int result = cuda->cuModuleGetGlobal(&address, &bytes, driver__module_of(function), name);

	cuda_driver__leave(cuda, before);
	return !result;
}

static bool is_left_out(void *function)
{
	char name[64];

	snprintf(name, sizeof(name), EPTRACE_LEFT_OUT_SYMBOL,
		 span__hash(span__of(driver__kernel_name(function)), SPAN_HASH_START));
	return has_symbol(function, name);
}

static int find_table(struct bound *bound, void *function)
{
	struct cuda_thread_state before = cuda_driver__enter(cuda, driver__current_context());
	void *module = driver__module_of(function);
	void *library = NULL;
	size_t bytes = 0;

	cuda->cuKernelGetLibrary(&library, function);
	if (cuda->cuModuleGetGlobal(&bound->address, &bytes, module, EPTRACE_BINDINGS_SYMBOL) &&
	    !bound->binding.packed)
		cuda->cuModuleGetGlobal(&bound->address, &bytes, module, UNPACKED_BINDINGS_SYMBOL);
	cuda_driver__leave(cuda, before);
	bound->module = module;
	bound->library = library;
	return bytes == EPTRACE_BINDING_CAPACITY * sizeof(bound->binding) ? 0 : -ENOENT;
}

static int find_place(uint64_t table_address, uint64_t key)
{
	struct eptrace_binding table[EPTRACE_BINDING_CAPACITY];
	int place = -ENOSPC;

	if (driver__read(table, table_address, sizeof(table)))
		return -EIO;
	for (int i = EPTRACE_BINDING_CAPACITY - 1; i >= 0; i--) {
		if (table[i].key == key)
			return i;
		if (table[i].key == EPTRACE_KEY_UNUSED || table[i].key == EPTRACE_KEY_RELEASED)
			place = i;
	}
	return place;
}

static int write_binding(struct bound *bound)
{
	int place = find_place(bound->address, bound->binding.key);
	struct bound *kept = place < 0 ? NULL : ARRAY_PUSH(all);

	if (!kept)
		return place < 0 ? place : -EIO;
	bound->address += (uint64_t)place * sizeof(bound->binding);
	memcpy(kept, bound, sizeof(*kept));
	return driver__write(bound->address, &bound->binding, sizeof(bound->binding)) ? -EIO : 0;
}

int bindings__add(const struct eptrace_ring *ring, void *function, uint64_t key, bool packed)
{
	struct bound bound = {
		.ring = ring,
		.binding = { .key = key,
			     .probe = eptrace_ring__probe(ring),
			     .recorded_lanes = RECORDED_LANES,
			     .packed = packed,
			     .jitter_seed = settings__jitter_seed(ring->header->rank) },
	};
	int err = key <= EPTRACE_KEY_RELEASED || is_left_out(function)
			  ? -ENOENT
			  : find_table(&bound, function);

	if (err)
		return err;
	pthread_mutex_lock(&lock);
	err = write_binding(&bound);
	pthread_mutex_unlock(&lock);
	return err;
}

bool bindings__lack_ends(void *function)
{
	return has_symbol(function, EPTRACE_START_ONLY_SYMBOL);
}

/* The driver does not always tell which library a module went with, so this looks first. */
static void release(const struct bound *bound)
{
	const uint64_t released = EPTRACE_KEY_RELEASED;
	struct eptrace_binding now;

	if (!driver__read(&now, bound->address, sizeof(now)) && now.key == bound->binding.key &&
	    now.probe.progress == bound->binding.probe.progress)
		driver__write(bound->address + offsetof(struct eptrace_binding, key), &released,
			      sizeof(released));
}

static void remove_those_of(const struct eptrace_ring *ring, const void *module)
{
	pthread_mutex_lock(&lock);
	for (size_t i = all.count; i--;) {
		struct bound *bound = &all.items[i];

		if (ring ? bound->ring != ring
			 : bound->module != module && bound->library != module)
			continue;
		if (ring)
			release(bound);
		*bound = all.items[--all.count];
	}
	pthread_mutex_unlock(&lock);
}

void bindings__release(const struct eptrace_ring *ring)
{
	remove_those_of(ring, NULL);
}

void bindings__forget_module(const void *module)
{
	if (module)
		remove_those_of(NULL, module);
}
