#include "tracer/supervisor/incident.h"

#include "tracer/ring/say.h"
#include "tracer/supervisor/clock.h"
#include "tracer/supervisor/markers.h"

#include <errno.h>
#include <inttypes.h>

#define BEGAN "incident"
#define HANG_ENDED "hang-ended"
#define RESUMED "resumed"

/* A rank can end this many calls on what its stuck peers had already sent. */
#define CALLS_IN_FLIGHT 2
/* The dead never recover. A group that works on for this long was not brought down with them. */
#define AFTERMATH (60 * SECOND)

static struct marker marker_of(const struct incident *incident, const char *kind, uint32_t number)
{
	return (struct marker){ incident->out, incident->run_id, kind, number };
}

/* Moves on to the newest incident that has a marker. Returns whether there was a newer one. */
static bool catch_up(struct incident *incident)
{
	uint32_t known = incident->number;

	while (marker__read(marker_of(incident, BEGAN, incident->number + 1), &incident->group_id))
		incident->number++;
	return incident->number != known;
}

void incident__init(struct incident *incident, const char *out, uint64_t run_id)
{
	*incident = (struct incident){ .out = out, .run_id = run_id, .over = true };
	catch_up(incident);
}

static void snapshot_all(const struct incident *incident, struct watch *rings)
{
	for (struct watch *ring = rings; ring; ring = ring->next)
		watch__want_snapshot(ring, EPTRACE_ON_PEER, incident->number);
}

static void begin(struct incident *incident, struct watch *rings)
{
	incident->over = false;
	incident->began_at = clock__now();
	for (struct watch *ring = rings; ring; ring = ring->next) {
		if (!ring->fault)
			ring->fault_call = ring->clean_call + CALLS_IN_FLIGHT;
	}
	snapshot_all(incident, rings);
}

static void end(struct incident *incident, struct watch *rings, bool was_hang)
{
	incident->over = true;
	/* Only a later snapshot can show that a hang was no more than a delay. */
	if (was_hang)
		snapshot_all(incident, rings);
}

void incident__hear_peers(struct incident *incident, struct watch *rings)
{
	if (catch_up(incident))
		begin(incident, rings);
	if (incident->over)
		return;
	/* Its marker may have been empty at first. */
	marker__read(marker_of(incident, BEGAN, incident->number), &incident->group_id);
	if (marker__read(marker_of(incident, HANG_ENDED, incident->number), NULL))
		end(incident, rings, true);
	else if (marker__read(marker_of(incident, RESUMED, incident->number), NULL))
		end(incident, rings, false);
}

void incident__first_ring(struct incident *incident, struct watch *ring)
{
	if (!catch_up(incident))
		return;
	if (incident->group_id == ring->ring.fixed.group_id)
		begin(incident, ring);
	else
		incident->over = true;
}

static bool any_at_fault(const struct watch *rings)
{
	for (const struct watch *ring = rings; ring; ring = ring->next) {
		if (ring->fault && !ring->finished)
			return true;
	}
	return false;
}

/* As after a launcher has restarted all its workers. */
static bool all_opened_since(const struct watch *rings, uint64_t time)
{
	for (const struct watch *ring = rings; ring; ring = ring->next) {
		if (ring->opened_at <= time && !ring->finished)
			return false;
	}
	return true;
}

uint32_t incident__of(const struct incident *incident, const struct watch *rings,
		      const struct watch *ring)
{
	bool went_on = ring->clean_call > ring->fault_call;
	bool apart;

	if (ring->fault)
		apart = false;
	else if (incident->over)
		apart = went_on || ring->ring.fixed.group_id != incident->group_id ||
			ring->opened_at > incident->began_at;
	else
		apart = all_opened_since(rings, incident->began_at) ||
			(went_on && !any_at_fault(rings) &&
			 clock__now() - incident->began_at > AFTERMATH);
	return apart ? 0 : incident->number;
}

void incident__add_fault(struct incident *incident, struct watch *rings, struct watch *ring,
			 enum eptrace_trigger fault, uint64_t call)
{
	incident__hear_peers(incident, rings);
	if (!incident__of(incident, rings, ring)) {
		incident->number++;
		incident->group_id = ring->ring.fixed.group_id;
		begin(incident, rings);
		if (marker__create(marker_of(incident, BEGAN, incident->number),
				   incident->group_id) != -EEXIST)
			say("%s on rank %" PRIu32 " (incident %" PRIu32 "); dumping to %s",
			    eptrace_trigger__name(fault), ring->ring.fixed.rank, incident->number,
			    incident->out);
	}
	/* A wait that goes on after a timeout is no mere delay. */
	if (fault != EPTRACE_ON_HANG || !ring->fault) {
		ring->fault = fault;
		ring->fault_call = call + (fault == EPTRACE_ON_TIMEOUT ? CALLS_IN_FLIGHT : 0);
	}
	watch__want_snapshot(ring, fault, incident->number);
}

void incident__remove_fault(struct incident *incident, struct watch *rings, struct watch *ring)
{
	bool was_hang = ring->fault == EPTRACE_ON_HANG;

	ring->fault = 0;
	if (was_hang) {
		ring->fault_call = ring->clean_call - (ring->clean_call > 0);
		watch__want_snapshot(ring, EPTRACE_ON_PEER, incident->number);
	}
	if (incident->over || any_at_fault(rings))
		return;
	marker__create(marker_of(incident, was_hang ? HANG_ENDED : RESUMED, incident->number), 0);
	end(incident, rings, was_hang);
}
