/* Whom a rank was polling for, where its kernels' probes see only long waits. */
#include "analyzer/match/matcher.h"

/* A process that is being ended stops polling before it is seen to be gone. */
void long_waits__load(struct rank *rank)
{
	const struct history *history = rank->history;

	for (size_t i = history->dumps.count; !history->outdated && i--;) {
		const struct eptrace_header *header = &history->dumps.items[i]->header;

		if (header->progress.launches_ended !=
		    history->last->header.progress.launches_ended)
			return;
		if (eptrace_long_waits__any(&header->long_waits)) {
			rank->polling = &header->long_waits;
			return;
		}
		if (header->snapshot.process_state == EPTRACE_PROCESS_ALIVE &&
		    !header->first_error.error.code) {
			rank->polls_nothing = header->long_waits.sees_all;
			return;
		}
	}
}

/* A poll that names no peer is for those that are not waiting themselves. */
static bool awaits(const struct rank *receiver, uint32_t peer)
{
	const struct rank *sender = receiver->matcher->by_number[peer];

	if (!receiver->polling || peer == receiver->history->rank)
		return false;
	return (peer < EPTRACE_UNNAMED_PEER &&
		eptrace_long_waits__awaits(receiver->polling, peer)) ||
	       (sender && sender->polls_nothing &&
		eptrace_long_waits__awaits(receiver->polling, EPTRACE_UNNAMED_PEER));
}

static bool has_not_begun(const struct history *history, uint64_t call)
{
	const uint64_t open_call = history__open_call(history);

	return history->calls_made < call || (open_call && open_call < call) ||
	       (open_call == call && history->expects_records && history->intact &&
		!history__frame(history, call));
}

/* No send is on record, so a sender that is in the call or past it may or may not have sent. */
static struct fate fate_of(const struct poll *poll)
{
	const struct rank *sender = poll->sender;

	if (!sender || sender->history->outdated)
		return (struct fate){ .kind = UNKNOWN };
	if (has_not_begun(sender->history, poll->call))
		return (struct fate){ UNSENT, .proven = true };
	return (struct fate){
		.kind = sender->polls_nothing && history__open_call(sender->history) == poll->call
				? UNSENT
				: UNKNOWN
	};
}

bool long_waits__judge(struct wait wait)
{
	const struct rank *receiver = wait.poll.receiver;
	const struct matcher *matcher = receiver->matcher;
	bool is_explained = receiver->polls_nothing;

	for (uint32_t peer = 0; peer < matcher->incident->rank_count; peer++) {
		if (!awaits(receiver, peer))
			continue;
		wait.poll.place.peer = peer;
		wait.poll.sender = matcher->by_number[peer];

		const struct fate fate = fate_of(&wait.poll);

		wait__store(&wait, fate);
		is_explained |= fate.proven;
	}
	return is_explained;
}
