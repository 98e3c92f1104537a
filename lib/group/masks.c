/* The host's view of the ranks that kernels have masked, and the way back from that. */
#include "group.h"

#include "lib/runtime/error.h"
#include "lib/transport/proxy.h"

#include <errno.h>

struct standing {
	struct group_progress device;
	struct protocol_words host;
};

int epref_group__masked(struct epref_group *group, bool *masked)
{
	uint32_t words[EPREF_MAX_RANKS];
	int err = epref_stream__read(group->stream, words, group->common.state->masked,
				     sizeof(words));

	for (uint32_t rank = 0; !err && rank < group->common.call.ranks; rank++)
		masked[rank] = words[rank];
	return err;
}

/* A rank that missed calls is on another bank than its peers, so it takes over their state. */
static int group__catch_up(struct epref_group *group)
{
	struct group_progress *progress = &group->common.state->progress;
	struct standing all[EPREF_MAX_RANKS], own = { .host = group->words };
	const struct standing *leader = all;
	int err = peers__agree(&group->peers, epref_stream__read(group->stream, &own.device,
								 progress, sizeof(*progress)));

	if (!err)
		err = peers__allgather(&group->peers, &own, all, sizeof(own));
	if (err)
		return err;
	for (uint32_t rank = 1; rank < group->common.call.ranks; rank++) {
		if ((int32_t)(all[rank].device.calls - leader->device.calls) > 0)
			leader = &all[rank];
	}
	group->words = leader->host;
	return peers__agree(&group->peers, epref_stream__write(group->stream, &progress->protocol,
							       &leader->device.protocol,
							       sizeof(progress->protocol)));
}

int epref_group__reset_masks(struct epref_group *group)
{
	static const uint32_t zeros[PROTOCOL_BANKS * EPREF_MAX_RANKS];
	const struct launch_args *common = &group->common;
	int err;

	if (!common->masking)
		return FAIL(-EINVAL, "the group does not mask");
	err = group__catch_up(group);
	if (!err && group->proxy)
		err = peers__agree(&group->peers, proxy__settle(group->proxy));
	if (err)
		return err;
	err = epref_stream__write(group->stream, common->window, zeros,
				  launch_args__slot_bytes(common));
	if (!err)
		err = epref_stream__write(group->stream, common->state->masked, zeros,
					  sizeof(common->state->masked));
	err = peers__agree(&group->peers, err);
	if (!err)
		epref_group__trace_event(group, EPTRACE_MASK_RESET);
	return err;
}
