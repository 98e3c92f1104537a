/* The EP groups of this process, whichever adapter found them: their rings, probes and progress. */
#ifndef TRACER_ATTACH_SHIM_GROUPS_H
#define TRACER_ATTACH_SHIM_GROUPS_H

#include "tracer/attach/shim/bindings.h"

#include <sys/queue.h>

enum group_probes { PROBES_UNDECIDED, PROBES_BOUND, PROBES_NONE };

struct group {
	struct eptrace_ring *ring;
	void *context;
	struct event_marks *events;
	enum group_probes probes;
	bool is_packed;	       /* its ring has eptrace_packed_lanes() */
	bool has_api;	       /* wrappers record its calls */
	bool ends_are_counted; /* by its probes, where they are bound */
	unsigned layers;       /* those that the ring names as active */
	bool is_followed;      /* an event has been posted */
	int fatal_error;       /* as the watcher found it */
	void *stand_in;	       /* counts the launches that have no probes, once others have */
	struct eptrace_probe_state uncounted; /* what probes would have counted until then */
	LIST_ENTRY(group) link;
};

/*
 * Opens the ring of a zeroed group in the current context, if the process is traced. Set `probes`
 * to PROBES_NONE first if its kernels cannot have any. `opts.writer` follows from that.
 */
bool group__open(struct group *group, struct eptrace_ring_opts opts);
void group__close(struct group *group);

/* These bind the probes of `function`: those that count calls; those of long waits. They return 0,
 * -ENOENT if it has none, or another negative errno, which they have told the user of. */
int group__bind_probes(struct group *group, void *function, uint64_t key);
int group__bind_long_waits(struct group *group, void *function, uint64_t key);

/* Comes before the LAUNCH event of a kernel whose probes are not bound, and returns its flags. */
uint16_t group__expect_unprobed(struct group *group);

/* Comes once that kernel has gone into `stream`, or into its capture. */
void group__count_unprobed(struct group *group, void *stream, uint8_t phases, bool is_captured);

/* Adds a region of the group's own slots, which the supervisor is to read at a fault. */
void group__add_own_slots(const struct group *group, const struct eptrace_region *region);

/* Sees to it that the end of the group's launches so far, the last in `stream`, gets noticed. */
void group__follow(struct group *group, void *stream);

uint64_t groups__calls_made(uint32_t group_index);

/* These are for the groups of one context. */
void groups__record_error(const void *context, int error, const char *api);
void groups__record_load(const void *context, const char *api);

/* Polls the groups' events. Tells `fail` of each context that has a sticky error. */
void groups__watch(void (*fail)(void *context, int error, const char *api));

#endif
