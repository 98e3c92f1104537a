#include "tracer/attach/shim/process.h"

#include "base/intern.h"
#include "base/span.h"
#include "tracer/attach/shim/settings.h"
#include "tracer/ring/process_ring.h"
#include "tracer/ring/session.h"

#include <pthread.h>
#include <string.h>
#include <sys/param.h>

/* Templates make longer names, whose ends tell little. */
enum { MAX_NAME_BYTES = 1024 };

struct known_name {
	uint64_t hash;
	uint32_t name;
};

struct eptrace_process *_Atomic process;
struct eptrace_ring *process_ring;

static pthread_mutex_t lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
static struct eptrace_work *work;
static uint64_t work_mask;
static struct intern known_names = { sizeof(struct known_name), sizeof(uint64_t), .count = 0 };
static uint32_t name_bytes = 1;

static void *table(struct eptrace_process *tables, struct eptrace_section section)
{
	return (char *)tables + section.offset;
}

bool process__open(void)
{
	struct eptrace_process *opened = NULL;

	settings__leave_children_out();
	process_ring = settings__layers() & ATTACH_LAUNCH ? process_ring__open(&opened) : NULL;
	if (!process_ring)
		return false;
	work = table(opened, opened->work);
	work_mask = opened->work.bytes / sizeof(*work) - 1;
	eptrace_ring__set_fact(process_ring, "layers", "launch");
	process = opened;
	return true;
}

void process__lock(void)
{
	pthread_mutex_lock(&lock);
}

void process__unlock(void)
{
	pthread_mutex_unlock(&lock);
}

uint32_t process__name(const char *text)
{
	size_t length = strnlen(text, MAX_NAME_BYTES);
	uint64_t hash = span__hash((struct span){ text, text + length }, length);
	int number = process && length ? intern__add(&known_names, &hash) : -1;
	struct known_name *known = number < 0 ? NULL : intern__at(&known_names, (uint32_t)number);

	if (!known || known->name)
		return known ? known->name : 0;
	if (name_bytes + length >= process->names.bytes) {
		SAY_ONCE_A_JOB(
			"the ring has no room for more kernels' names; new ones will have none");
		return 0;
	}
	memcpy((char *)table(process, process->names) + name_bytes, text, length);
	known->name = name_bytes;
	name_bytes += length + 1;
	return known->name;
}

void process__append(const struct place *place, const struct eptrace_operation *operation)
{
	uint64_t index = process->work_count;
	struct eptrace_work entry = {
		.stream = place->stream,
		.flags = place->flags,
		.serial = index + 1,
		.time_ns = place->time_ns,
		.position = place->position,
		.operation = *operation,
	};

	entry.check = eptrace_entry__check(&entry, sizeof(entry));
	work[index & work_mask] = entry;
	eptrace_store(&process->work_count, index + 1);
	/* The driver's own work hides the next entry's cache miss. */
	__builtin_prefetch(&work[(index + 1) & work_mask], 1);
}

void process__flag(uint16_t stream, uint64_t position, uint16_t flag, bool set)
{
	uint64_t count = process->work_count;

	for (uint64_t back = 1; back <= MIN(count, work_mask + 1); back++) {
		struct eptrace_work *kept = &work[(count - back) & work_mask];
		struct eptrace_work entry = *kept;

		if (entry.stream != stream || entry.position > position)
			continue;
		if (entry.position < position)
			return;
		entry.flags = set ? entry.flags | flag : entry.flags & ~flag;
		entry.check = eptrace_entry__check(&entry, sizeof(entry));
		/* The flags and the check change in one store. */
		uint64_t head;

		memcpy(&head, &entry, sizeof(head));
		eptrace_store((uint64_t *)kept, head);
	}
}

void process__keep_nodes(const struct eptrace_operation *nodes, size_t count, uint64_t *first)
{
	struct eptrace_operation *kept = table(process, process->nodes);
	uint64_t capacity = process->nodes.bytes / sizeof(*kept);
	uint64_t next = process->node_count;

	/* Those that are about to go are written anew, so that they outlast the replay. */
	if (*first != UINT64_MAX && next - *first <= MAX(count, capacity / 2))
		return;
	*first = next;
	eptrace_store(&process->node_count, next + count);
	for (size_t i = 0; i < count; i++)
		kept[(next + i) & (capacity - 1)] = nodes[i];
}
