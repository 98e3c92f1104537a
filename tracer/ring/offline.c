#include "tracer/ring/offline.h"

#include "tracer/ring/layout.h"
#include "tracer/ring/ring.h"
#include "tracer/ring/snapshot.h"

#include <errno.h>
#include <stdlib.h>

struct offline_ring {
	struct eptrace_ring ring;
	uint32_t snapshots;
};

static void destroy(struct eptrace_ring *ring)
{
	free(ring->header);
	free(ring);
}

struct eptrace_ring *offline_ring__open(const struct eptrace_ring_opts *ring_opts,
					const struct offline_opts *opts)
{
	struct eptrace_ring_opts known_opts;
	struct eptrace_header plan;
	int err = ring__read_opts(&known_opts, ring_opts);

	if (!err)
		err = layout__plan(&plan, &known_opts, opts->frame_count, opts->host_events);
	if (err) {
		errno = -err;
		return NULL;
	}

	struct offline_ring *offline = calloc(1, sizeof(*offline));
	void *memory = calloc(1, plan.ring_bytes);

	if (!offline || !memory) {
		free(offline);
		free(memory);
		return NULL;
	}
	plan.run_id = opts->run_id;
	plan.ring_id = opts->ring_id;
	plan.group_index = opts->group_index;
	plan.created_ns = opts->clock_ns ? *opts->clock_ns : eptrace_now();
	plan.progress.calls_made = plan.progress.last_call = opts->calls_before;
	offline->ring.cpu_state.ticket = opts->calls_before << EPTRACE_TICKET_SHIFT;
	offline->ring.clock_ns = opts->clock_ns;
	offline->ring.destroy = destroy;
	ring__init(&offline->ring, memory, &plan, &known_opts);
	return &offline->ring;
}

int offline_ring__save(struct eptrace_ring *ring, const char *dir,
		       const struct eptrace_snapshot *snapshot)
{
	struct offline_ring *offline = (struct offline_ring *)ring;
	struct eptrace_progress *progress = &ring->header->progress;
	struct snapshot copy = { .image = ring->header, .about = *snapshot };

	if (snapshot->trigger == EPTRACE_ON_EXIT)
		ring->header->flags |= EPTRACE_CLOSED;
	copy.about.ordinal = ++offline->snapshots;
	copy.about.frames_lost = 0;
	copy.about.last_call_before = copy.about.last_call_after = progress->last_call;

	int err = snapshot__write(&copy, dir);

	if (!err)
		progress->kept_saved = progress->kept_count;
	return err;
}
