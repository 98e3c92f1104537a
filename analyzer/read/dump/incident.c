#include "analyzer/read/dump/incident.h"

#include "base/intern.h"

/* Dumps are sorted by keys. Those that agree in the first so many have this in common. */
enum likeness {
	SAME_ID = 3,
	SAME_SHAPE,
	SAME_ATTEMPT,
	SAME_GROUP,
	SAME_RANK,
	SAME_RING = SAME_RANK + 2,
	SAME_FILE = SAME_RING + 5,
};

struct keys {
	uint64_t at[SAME_FILE];
};

/* Dumps that lie side by side. */
struct slice {
	struct dump *first, *end;
};

#define FOR_EACH_PART(part, whole, likeness) \
	for (struct slice part = { .end = (whole).first }; next_part(&(part), whole, likeness);)

/* A raw ring is newer than any snapshot of it. Of two copies of a file, the better comes first. */
static struct keys keys_of(const struct dump *dump)
{
	const struct eptrace_header *header = &dump->header;
	const struct dump_origin *origin = &dump->origin;
	const bool process = dump__is_process(dump);

	return (struct keys){ { header->run_id, process, process ? 0 : header->group_id,
				origin->shape, origin->attempt, origin->set_apart, header->rank,
				header->created_ns, header->ring_id, !dump->is_snapshot,
				header->snapshot.time_ns, header->snapshot.ordinal,
				!dump->checksummed, dump->damaged_blocks } };
}

static int compare(const struct dump *a, const struct dump *b, enum likeness likeness)
{
	const struct keys left = keys_of(a), right = keys_of(b);
	int order = 0;

	for (size_t i = 0; !order && i < likeness; i++)
		order = COMPARE(left.at[i], right.at[i]);
	return order;
}

static int compare_files(const void *left, const void *right)
{
	const struct dump *a = left, *b = right;

	return compare(a, b, SAME_FILE) ?: strcmp(a->name, b->name);
}

static int compare_starts(const void *left, const void *right)
{
	const struct dump *a = left, *b = right;

	return COMPARE(a->header.created_ns, b->header.created_ns) ?: compare_files(a, b);
}

static void sort(struct slice dumps, int (*order)(const void *, const void *))
{
	qsort(dumps.first, dumps.end - dumps.first, sizeof(struct dump), order);
}

static bool next_part(struct slice *part, struct slice whole, enum likeness likeness)
{
	part->first = part->end;
	while (part->end < whole.end && !compare(part->first, part->end, likeness))
		part->end++;
	return part->first < whole.end;
}

static bool has_ended(const struct dump *dump)
{
	return dump->header.snapshot.process_state > EPTRACE_PROCESS_ALIVE ||
	       (dump->header.flags & EPTRACE_CLOSED);
}

/* ---- Telling apart the groups that have one id ---- */

static bool are_twins(const struct dump *a, const struct dump *b)
{
	return a->header.rank == b->header.rank && compare(a, b, SAME_RING);
}

static bool has_twins(struct slice dumps)
{
	for (const struct dump *dump = dumps.first + 1; dump < dumps.end; dump++) {
		if (are_twins(dump - 1, dump))
			return true;
	}
	return false;
}

/* An id of a group's row or column. Those of one group lead, step by step, to the same one. */
struct part_id {
	uint64_t id;
	uint32_t leader; /* its number plus one; 0: this one leads */
};

static struct part_id *part_at(const struct intern *parts, uint32_t number)
{
	return intern__at(parts, number);
}

/* The number of the id that leads that of the fact, or -1. */
static int find_part(struct intern *parts, const struct dump *dump, const char *key)
{
	const struct span text = dump__fact(dump, key);
	const uint64_t id = span__hash(text, SPAN_HASH_START);
	int number = span__length(text) ? intern__add(parts, &id) : -1;

	while (number >= 0 && part_at(parts, number)->leader)
		number = (int)part_at(parts, number)->leader - 1;
	return number;
}

/*
 * Groups with one weak id may still differ in size, or in the order of their creation. Better yet,
 * their ranks may share an id with those of their row, and another with those of their column.
 */
static void split_by_shape(struct slice dumps)
{
	struct intern parts = { sizeof(struct part_id), sizeof(uint64_t), .count = 0 };

	if (!(dumps.first->header.flags & EPTRACE_WEAK_GROUP_ID))
		return;
	for (struct dump *dump = dumps.first; dump < dumps.end; dump++) {
		int row = find_part(&parts, dump, "group.row");
		int column = find_part(&parts, dump, "group.column");

		if (row >= 0 && column >= 0 && row != column)
			part_at(&parts, MAX(row, column))->leader = MIN(row, column) + 1;
	}
	for (struct dump *dump = dumps.first; dump < dumps.end; dump++) {
		int part = find_part(&parts, dump, "group.column");

		dump->origin.shape = part >= 0 ? (uint64_t)part
					       : (uint64_t)dump->header.rank_count << 32 |
							 dump->header.group_index;
	}
	intern__release(&parts);
}

static bool had_stopped(const struct dump *old, const struct dump *next)
{
	if (has_ended(old))
		return old->origin.active_ns < next->header.created_ns;
	return old->is_snapshot && dump__time(old) < next->header.created_ns;
}

/* The number of rings that a rank has had one after the other, or 0 if two lived at one time. */
static uint32_t count_turns(struct slice rank)
{
	uint32_t turns = 0;

	FOR_EACH_PART (ring, rank, SAME_RING) {
		if (turns++ && !had_stopped(ring.first - 1, ring.first))
			return 0;
	}
	return turns;
}

/*
 * `dumps` are in the order of creation. If one takes the rank of a ring that had stopped, the job
 * was restarted in between, at the longest pause. Returns the first dump after that, or the end.
 */
static struct dump *find_restart(struct slice dumps)
{
	for (struct dump *dump = dumps.first + 1; dump < dumps.end; dump++) {
		struct dump *restart = dump, *twin = dump - 1;

		for (; twin > dumps.first && twin->header.rank != dump->header.rank; twin--) {
			if (twin->header.created_ns - twin[-1].header.created_ns >
			    restart->header.created_ns - restart[-1].header.created_ns)
				restart = twin;
		}
		if (are_twins(twin, dump) && had_stopped(twin, dump))
			return restart;
	}
	return dumps.end;
}

/*
 * Processes that restart within a run may use the same group id again. If each rank has had equally
 * many rings in turn, the nth of each go together, whatever the clocks say.
 */
static void split_by_attempt(struct slice dumps)
{
	uint32_t fewest = UINT32_MAX, most = 1, attempt = 0;

	FOR_EACH_PART (rank, dumps, SAME_RANK) {
		fewest = MIN(fewest, count_turns(rank));
		most = MAX(most, count_turns(rank));
	}
	if (fewest != most)
		sort(dumps, compare_starts);
	for (struct slice part = { .end = dumps.first }; part.end < dumps.end;) {
		if (fewest == most)
			next_part(&part, dumps, SAME_RING);
		else
			part = (struct slice){ part.end, find_restart((struct slice){
								 part.end, dumps.end }) };
		for (struct dump *dump = part.first; dump < part.end; dump++)
			dump->origin.attempt = attempt;
		attempt = attempt + 1 == fewest && fewest == most ? 0 : attempt + 1;
	}
}

/* Among replicas with one weak id, any ring could belong to any of them, so each stands alone. */
static void set_twins_apart(struct slice dumps)
{
	uint32_t number = 0;

	FOR_EACH_PART (rank, dumps, SAME_RANK) {
		if (!has_twins(rank) && !(dumps.first->header.flags & EPTRACE_WEAK_GROUP_ID))
			continue;
		FOR_EACH_PART (ring, rank, SAME_RING) {
			number++;
			for (struct dump *dump = ring.first; dump < ring.end; dump++)
				dump->origin.set_apart = number;
		}
	}
}

static void split(struct slice all, enum likeness likeness, void (*tell_apart)(struct slice))
{
	FOR_EACH_PART (part, all, likeness) {
		if (dump__is_process(part.first) || !has_twins(part))
			continue;
		tell_apart(part);
		sort(part, compare_files);
	}
}

/* ---- The incidents of one group ---- */

/*
 * A snapshot without an incident goes with the incident before it, which it tells the end of. A
 * ring with no snapshot of the incident lends its next one, or else its last.
 */
static void add_history(struct incident *incident, struct slice ring)
{
	struct history *history = ARRAY_NEW(incident->ranks);
	const struct dump *first = ring.first, *last = NULL;

	for (; first < ring.end && first->header.snapshot.incident < incident->number; first++)
		history->earlier = first->header.snapshot.incident ? first : history->earlier;
	if (first == ring.end) {
		first--;
		history->outdated = first->is_snapshot && !has_ended(first);
		history->earlier = history->earlier == first ? NULL : history->earlier;
	}
	history->first = first;
	for (const struct dump *dump = history->earlier ? first : ring.first; dump < ring.end;
	     last = dump++) {
		if (dump > first && dump->header.snapshot.incident > incident->number)
			break;
		if (last && !memcmp(&last->header, &dump->header, sizeof(dump->header)))
			continue;
		ARRAY_ADD(history->dumps, dump);
		history->last = dump;
	}
	history->rank = history->last->origin.rank;
	incident->rank_count = MAX(incident->rank_count, history->last->origin.rank_count);
}

/* Whether a process ended with an earlier incident, or started after this one. */
static bool is_absent(struct slice ring, uint32_t incident, uint64_t incident_ns)
{
	uint32_t newest = 0;

	for (const struct dump *dump = ring.first; dump < ring.end; dump++)
		newest = MAX(newest, dump->header.snapshot.incident);
	if (newest > incident)
		return ring.first->header.created_ns > incident_ns;
	return newest && newest < incident && has_ended(ring.end - 1);
}

/* A child inherits its parent's rank, so of two claims that of the better connected one counts. */
static int compare_claims(const void *left, const void *right)
{
	const struct history *a = left, *b = right;
	int order =
		COMPARE(b->first->origin.communicators.count, a->first->origin.communicators.count);

	order = order ? order : compare_starts(a->first, b->first);
	return COMPARE(a->rank, b->rank) ?: order;
}

/* Processes that have no rank of their own get the numbers beyond the job's. */
static void number_processes(struct incident *incident)
{
	uint32_t taken = NO_RANK;

	ARRAY_SORT(incident->ranks, compare_claims);
	ARRAY_FOR_EACH (history, incident->ranks) {
		if (history->rank == taken || history->rank == NO_RANK)
			history->rank = incident->rank_count++;
		else
			taken = history->rank;
	}
	ARRAY_SORT(incident->ranks, compare_claims);
	for (; incident->rank_count > EPTRACE_MAX_RANKS; incident->rank_count--)
		history__release(&incident->ranks.items[--incident->ranks.count]);
}

static void add_incident(struct incidents *incidents, struct slice group, uint32_t number)
{
	if (incidents->wanted && number != incidents->wanted)
		return;

	struct incident *incident = ARRAY_NEW(incidents->all);
	uint64_t time_ns = 0;

	incident->number = number;
	incident->of_processes = dump__is_process(group.first);
	incidents->has_twins |= group.first->origin.set_apart;
	for (const struct dump *dump = group.first; dump < group.end; dump++) {
		if (dump->header.snapshot.incident == number)
			time_ns = MAX(time_ns, dump__time(dump));
	}
	FOR_EACH_PART (ring, group, SAME_RING) {
		if (!(incident->of_processes && is_absent(ring, number, time_ns)))
			add_history(incident, ring);
	}
	if (incident->of_processes)
		number_processes(incident);
	incidents->all.count -= !incident->ranks.count;
}

/* Returns 0 after the last. */
static uint32_t incident_after(struct slice group, uint32_t done)
{
	uint32_t next = 0;

	for (const struct dump *dump = group.first; dump < group.end; dump++) {
		uint32_t number = dump->header.snapshot.incident;

		next = number > done && (!next || number < next) ? number : next;
	}
	return next;
}

static int compare_incidents(const void *left, const void *right)
{
	const struct incident *a = left, *b = right;
	const struct dump *x = a->ranks.items[0].first, *y = b->ranks.items[0].first;

	if (x->header.created_ns != y->header.created_ns)
		return COMPARE(x->header.created_ns, y->header.created_ns);
	return COMPARE(a->number, b->number) ?: COMPARE(x, y);
}

void incidents__sort(struct incidents *incidents, struct dump *dumps, size_t count)
{
	if (!count)
		return;

	const struct slice all = { dumps, dumps + count };

	sort(all, compare_files);
	split(all, SAME_ID, split_by_shape);
	split(all, SAME_SHAPE, split_by_attempt);
	split(all, SAME_ATTEMPT, set_twins_apart);
	FOR_EACH_PART (group, all, SAME_GROUP) {
		uint32_t number = incident_after(group, 0);

		do {
			add_incident(incidents, group, number);
		} while ((number = incident_after(group, number)));
	}
	ARRAY_SORT(incidents->all, compare_incidents);
}

void incidents__release(struct incidents *incidents)
{
	ARRAY_FOR_EACH (incident, incidents->all) {
		ARRAY_FOR_EACH (history, incident->ranks)
			history__release(history);
		free(incident->ranks.items);
	}
	free(incidents->all.items);
}

static int compare_to_rank(const void *rank, const void *history)
{
	return COMPARE(*(const uint32_t *)rank, ((const struct history *)history)->rank);
}

struct history *incident__rank(const struct incident *incident, uint32_t rank)
{
	return bsearch(&rank, incident->ranks.items, incident->ranks.count, sizeof(struct history),
		       compare_to_rank);
}
