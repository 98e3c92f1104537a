#include "analyzer/match/window.h"

#include <errno.h>
#include <sys/param.h>

static int compare_sends(const void *left, const void *right)
{
	return COMPARE(((const struct send *)left)->target, ((const struct send *)right)->target);
}

static void add_clean(struct step *step, const struct place *place,
		      const struct eptrace_record *record, uint32_t cell)
{
	slot_key first = place__key(place);

	for (size_t i = 0; first && record->value && i < LENGTH_OF(step->cleans); i++) {
		struct clean *clean = &step->cleans[i];
		uint64_t slots = MIN(record->value, place->region->slot_count - place->slot);

		if (clean->slots.last && key__bank(clean->slots.first) != key__bank(first))
			continue;
		key_range__add(&clean->slots, first);
		key_range__add(&clean->slots, first + slots - 1);
		if (record->time_ns >= clean->time_ns) {
			clean->time_ns = record->time_ns;
			clean->cell = cell;
		}
		/* One record may reach on into the next bank. */
		step->cleans_known &= slots == record->value;
		return;
	}
	step->cleans_known = false;
}

static int decode(struct step *step, const struct history *history, struct frame *frame)
{
	const struct host_call *call = history__call(history, frame->call);
	bool sorted = true;

	*step = (struct step){
		.call = frame->call,
		.frame = frame,
		.sends = { step->sends.items, 0, step->sends.capacity },
		.cleans_known = frame->whole,
		.after_reset = call && call->preceded_by == PAUSE_RESET,
	};
	for (uint32_t cell = 0; cell < history->frame_records; cell++) {
		const struct eptrace_record *record =
			history__record_if(frame, cell, SEND_KINDS | KIND(CLEAN_DONE));

		if (!record)
			continue;

		struct place place =
			regions__decode(&history->regions, record, frame->call, frame->op);

		if (record->kind == EPTRACE_CLEAN_DONE) {
			add_clean(step, &place, record, cell);
			continue;
		}
		if (place.peer == NO_RANK)
			continue;

		struct send *send = ARRAY_PUSH(step->sends);

		if (!send)
			return -ENOMEM;
		*send = (struct send){ (uint64_t)place.peer << KEY_BITS | place__key(&place),
				       record->time_ns, record->value, cell, record->kind };
		sorted &= step->sends.count == 1 || send[-1].target <= send->target;
	}
	if (!sorted)
		ARRAY_SORT(step->sends, compare_sends);
	return 0;
}

int window__advance(struct window *window, uint64_t call)
{
	struct history *history = window->history;

	while (window->next_frame < history->frames.count) {
		struct frame *frame = &history->frames.items[window->next_frame];

		if (frame->call > call + CALLS_AHEAD)
			break;
		if (decode(&window->steps[frame->call % WINDOW_CALLS], history, frame))
			return -ENOMEM;
		window->next_frame++;
	}
	return 0;
}

void window__release(struct window *window)
{
	for (size_t i = 0; i < WINDOW_CALLS; i++)
		free(window->steps[i].sends.items);
}

enum slot_state window__slot_state(struct window *window, uint64_t call, slot_key key,
				   uint64_t time_ns)
{
	for (uint64_t back = 0; key && back <= CALLS_BEHIND; back++) {
		const struct step *step = window__step(window, call - back);

		if (!step)
			return back == call ? SLOT_CLEAN : SLOT_UNKNOWN;

		const struct clean *clean = step__clean_of(step, key);
		bool polled = back && step->polled.last &&
			      key__bank(key) >= key__bank(step->polled.first) &&
			      key__bank(key) <= step->polled.last;

		if (clean && clean->time_ns <= time_ns &&
		    (!polled || clean->time_ns >= step->last_poll_ns))
			return SLOT_CLEAN;
		if (back && !step->cleans_known)
			return SLOT_UNKNOWN;
		if (polled)
			return SLOT_DIRTY;
		if (step->after_reset)
			return SLOT_CLEAN;
	}
	return SLOT_UNKNOWN;
}

const struct send *step__send_from(const struct step *step, uint32_t owner, slot_key key,
				   uint32_t rank_count)
{
	const uint64_t target = (uint64_t)owner << KEY_BITS | key;
	const struct send *sends = step->sends.items;
	size_t low = 0, high = step->sends.count;

	/* With one send a peer, the usual case, this spares the search its cache misses. */
	if (high == rank_count && sends[owner].target == target)
		return &sends[owner];
	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (sends[middle].target < target)
			low = middle + 1;
		else
			high = middle;
	}
	return low < step->sends.count && sends[low].target >> KEY_BITS == owner ? &sends[low]
										 : NULL;
}

const struct clean *step__clean_of(const struct step *step, slot_key key)
{
	for (size_t i = 0; i < LENGTH_OF(step->cleans); i++) {
		if (key_range__holds(&step->cleans[i].slots, key))
			return &step->cleans[i];
	}
	return NULL;
}
