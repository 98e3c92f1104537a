/* A ring's life, and all that it records apart from calls. */
#include "tracer/ring/ring.h"

#include "base/cuda_driver.h"
#include "tracer/ring/capture.h"
#include "tracer/ring/layout.h"
#include "tracer/ring/shared_signals.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

enum { MAX_FACT_BYTES = 1024 };

static void *section(const struct eptrace_ring *ring, struct eptrace_section where)
{
	return (char *)ring->header + where.offset;
}

int ring__read_opts(struct eptrace_ring_opts *opts, const struct eptrace_ring_opts *given)
{
	if (!given || given->size < offsetof(struct eptrace_ring_opts, writer))
		return -EINVAL;
	for (size_t i = sizeof(*opts); i < given->size; i++) {
		if (((const char *)given)[i])
			return -E2BIG;
	}
	memset(opts, 0, sizeof(*opts));
	memcpy(opts, given, MIN(given->size, sizeof(*opts)));
	return (unsigned)opts->writer <= EPTRACE_WRITER_NONE ? 0 : -EINVAL;
}

struct eptrace_process *ring__process(const struct eptrace_ring *ring)
{
	return section(ring, ring->header->process);
}

static void start_process(struct eptrace_ring *ring)
{
	struct process_tables tables = layout__process_tables(ring->header->process.bytes);
	struct eptrace_process *process = ring__process(ring);

	process->work = tables.work;
	process->nodes = tables.nodes;
	process->names = tables.names;
	eptrace_ring__set_fact(ring, "feature.1", "process ring");
}

void ring__init(struct eptrace_ring *ring, void *memory, const struct eptrace_header *plan,
		const struct eptrace_ring_opts *opts)
{
	ring->header = memory;
	*ring->header = *plan;
	ring->host = section(ring, plan->host);
	ring->host_capacity = plan->host.bytes / sizeof(*ring->host);
	ring->writer = opts ? opts->writer : EPTRACE_WRITER_NONE;
	ring->socket = -1;
	pthread_mutex_init(&ring->lock, NULL);
	if (plan->process_id)
		ring->header->may_ignore |= EPTRACE_FEATURE_PROCESS_ID;
	if (!opts || layout__is_process(plan)) {
		start_process(ring);
		return;
	}
	if (opts->writer != EPTRACE_WRITER_NONE) {
		ring->probe = (struct eptrace_probe){
			.frames = section(ring, plan->frames),
			.kept = section(ring, plan->kept),
			.progress = &ring->header->progress,
			.state = &ring->cpu_state,
			.frame_mask = plan->frame_count - 1,
			.lanes = opts->lanes,
			.kept_capacity = plan->kept.bytes / sizeof(struct eptrace_record),
			.phases = EPTRACE_BOTH_PHASES,
		};
	}
	if (opts->library)
		eptrace_ring__set_fact(ring, "library", "%s", opts->library);
	eptrace_ring__event(ring, &(struct eptrace_host_event){ .kind = EPTRACE_GROUP_CREATE });
}

void eptrace_ring__close(struct eptrace_ring *ring)
{
	if (!ring)
		return;
	if (!layout__is_process(ring->header))
		eptrace_ring__event(ring,
				    &(struct eptrace_host_event){ .kind = EPTRACE_GROUP_DESTROY });
	/* A fork may have caught another thread in the middle of changing the list. */
	while (ring->captures && !ring->inherited)
		capture__remove(&ring->captures, ring->captures->id);
	ring->destroy(ring);
}

void ring__append(struct eptrace_ring *ring, struct eptrace_host_event *event)
{
	event->serial = ring__reserve(ring, 1);
	if (!event->time_ns)
		event->time_ns = ring__now(ring);
	event->check = eptrace_entry__check(event, sizeof(*event));
	*ring__place(ring, event->serial) = *event;
}

void eptrace_ring__event(struct eptrace_ring *ring, const struct eptrace_host_event *event)
{
	if (!ring__records(ring))
		return;

	struct eptrace_host_event copy = *event;

	copy.time_ns = 0;
	if (!copy.call && !(copy.flags & EPTRACE_CAPTURED))
		copy.call = ring__calls_made(ring);
	ring__append(ring, &copy);
}

int eptrace_ring__set_fact(struct eptrace_ring *ring, const char *key, const char *format, ...)
{
	char line[MAX_FACT_BYTES];
	va_list args;
	int err = 0;

	if (!ring__records(ring))
		return 0;
	if (!*key || strpbrk(key, "=\n") || strlen(key) > sizeof(line) / 2)
		return -EINVAL;

	size_t bytes = snprintf(line, sizeof(line), "%s=", key);

	va_start(args, format);
	vsnprintf(line + bytes, sizeof(line) - bytes, format, args);
	va_end(args);
	for (; line[bytes]; bytes++) {
		if (line[bytes] == '\n')
			line[bytes] = ' ';
	}
	line[bytes++] = '\n';

	pthread_mutex_lock(&ring->lock);
	if (ring->fact_bytes + bytes < ring->header->facts.bytes) {
		char *end = (char *)section(ring, ring->header->facts) + ring->fact_bytes;

		/* The text ends at its first NUL, so the line appears whole or not at all. */
		memcpy(end + 1, line + 1, bytes - 1);
		__atomic_store_n(end, line[0], __ATOMIC_RELEASE);
		ring->fact_bytes += bytes;
	} else {
		err = -ENOSPC;
	}
	pthread_mutex_unlock(&ring->lock);
	return err;
}

int ring__require(struct eptrace_ring *ring, enum eptrace_required_feature feature,
		  const char *name)
{
	struct eptrace_header *header = ring->header;
	char key[32];

	if (header->must_understand & feature)
		return 0;
	snprintf(key, sizeof(key), "feature.%u", feature);

	int err = eptrace_ring__set_fact(ring, key, "%s", name);

	header->version = EPTRACE_FORMAT_VERSION_WITH_FEATURES;
	__atomic_fetch_or(&header->must_understand, feature, __ATOMIC_RELEASE);
	return err;
}

int eptrace_ring__add_region(struct eptrace_ring *ring, const struct eptrace_region *region)
{
	int err = 0;

	if (!ring__records(ring))
		return 0;

	struct eptrace_region *regions = section(ring, ring->header->regions);
	const struct last_call *last = &ring->last;
	bool before_launch = last->open && last->sends && !last->capture && !last->launches;
	struct eptrace_region copy = *region;

	if (copy.discipline || (copy.flags & EPTRACE_REGION_AT_LEAST))
		err = ring__require(ring, EPTRACE_FEATURE_DISCIPLINES, "slot disciplines");
	copy.first_call = before_launch ? last->number : ring__calls_made(ring) + 1;
	copy.check = eptrace_entry__check(&copy, sizeof(copy));
	pthread_mutex_lock(&ring->lock);
	if (ring->region_count < ring->header->regions.bytes / sizeof(copy))
		regions[ring->region_count++] = copy;
	else
		err = -ENOSPC;
	pthread_mutex_unlock(&ring->lock);
	/* Sharing GPU memory keeps it alive, and only the shim hears when the job frees that. */
	if (!err && ring->writer == EPTRACE_WRITER_CPU)
		ring__share_signals(ring, region);
	return err;
}

uint32_t eptrace_ring__add_handle(struct eptrace_ring *ring, const struct eptrace_call *shape)
{
	if (!ring__records(ring))
		return 0;

	struct eptrace_host_event event = {
		.kind = EPTRACE_HANDLE_CREATE,
		.handle = __atomic_add_fetch(&ring->handle_count, 1, __ATOMIC_RELAXED),
	};

	if (shape)
		event.body.call = *shape;
	eptrace_ring__event(ring, &event);
	return event.handle;
}

void ring__append_error(struct eptrace_ring *ring, struct eptrace_host_event *event, int code,
			const char *api)
{
	event->body.error.code = code;
	snprintf(event->body.error.api, sizeof(event->body.error.api), "%s", api ? api : "");
	ring__append(ring, event);
}

void eptrace_ring__cuda_error(struct eptrace_ring *ring, int code, const char *api)
{
	if (!ring__records(ring) || !code)
		return;

	struct eptrace_first_error *first = &ring->header->first_error;
	struct eptrace_host_event event = { .kind = EPTRACE_CUDA_ERROR,
					    .call = ring__calls_made(ring) };

	pthread_mutex_lock(&ring->lock);
	/* Every later CUDA call returns a sticky error again, which would flood the ring. */
	if (first->error.code != code)
		ring__append_error(ring, &event, code, api);
	if (!first->error.code && cuda_error__is_fatal(code)) {
		first->time_ns = event.time_ns;
		first->call = event.call;
		memcpy(first->error.api, event.body.error.api, sizeof(first->error.api));
		/* The supervisor dumps as soon as it sees the code. */
		__atomic_store_n(&first->error.code, code, __ATOMIC_RELEASE);
	}
	pthread_mutex_unlock(&ring->lock);
}

struct eptrace_probe eptrace_ring__probe(const struct eptrace_ring *ring)
{
	return ring__records(ring) ? ring->probe : (struct eptrace_probe){ 0 };
}
