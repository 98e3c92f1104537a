/* Where each fault can occur, and the schedule that makes it show. */
#include "group.h"

#include "lib/runtime/error.h"

#include <errno.h>

#define DEFAULT_HOLD_MS 10000U
#define DEFAULT_JITTER_US 5000U
#define MOST_IMPLIED_GATES 2U

enum need {
	NEEDS_PEER = 1,
	NEEDS_SIGNALS = 2,
	NEEDS_LOW_LATENCY = 4,
	NEEDS_DIRECT = 8,
	NEEDS_PROXY = 16,
	NEEDS_MASKING = 32,
	NEEDS_GPU = 64,
	NEEDS_PROTOCOL = NEEDS_PEER | NEEDS_SIGNALS | NEEDS_LOW_LATENCY,
};

static const struct {
	const char *name;
	unsigned int needs;
} kinds[] = {
	[EPREF_NO_FAULT] = { "none", 0 },
	[EPREF_SKIP_CLEAN] = { "skip-clean", NEEDS_PROTOCOL },
	[EPREF_LATE_CLEAN] = { "late-clean", NEEDS_PROTOCOL | NEEDS_DIRECT },
	[EPREF_BAD_ADDRESS] = { "bad-address", 0 },
	[EPREF_DROP_SIGNAL] = { "drop-signal", NEEDS_SIGNALS },
	[EPREF_DROP_AFTER_PROXY] = { "a drop after the proxy", NEEDS_PROXY },
	[EPREF_NO_SYNC] = { "no-sync", NEEDS_PROTOCOL },
	[EPREF_HANDLE_STRIDE] = { "handle-stride", NEEDS_PROTOCOL },
	[EPREF_OVERFLOW] = { "overflow", 0 },
	[EPREF_MASK] = { "mask", NEEDS_PROTOCOL | NEEDS_MASKING },
	[EPREF_HOG] = { "hog", NEEDS_GPU },
};

static const char *unmet_need(unsigned int needs, const struct epref_config *config,
			      enum epref_backend backend, uint32_t ranks)
{
	if ((needs & NEEDS_PEER) && ranks < 2)
		return "at least 2 ranks";
	if ((needs & NEEDS_LOW_LATENCY) && config->algorithm != EPREF_LOW_LATENCY)
		return "the algorithm ll";
	if ((needs & NEEDS_DIRECT) && config->transport != EPREF_DIRECT)
		return "the transport direct";
	if ((needs & NEEDS_PROXY) && config->transport != EPREF_PROXY)
		return "the transport proxy";
	if ((needs & NEEDS_SIGNALS) && config->transport == EPREF_NCCL)
		return "the transport direct or proxy";
	if ((needs & NEEDS_MASKING) && !config->masking)
		return "masking";
	if ((needs & NEEDS_GPU) && backend != EPREF_CUDA)
		return "the cuda back end";
	return NULL;
}

static bool point_exists(struct epref_point point, uint32_t ranks)
{
	return (point.rank < ranks || point.rank == EPREF_OTHER_RANKS) &&
	       point.site < EPREF_SITE_COUNT;
}

int epref_config__check_faults(const struct epref_config *config, enum epref_backend backend,
			       uint32_t ranks)
{
	const struct epref_faults *faults = config->faults;
	uint32_t gate_limit = EPREF_MAX_GATES - (faults->kind ? MOST_IMPLIED_GATES : 0);
	const char *need;

	if (faults->kind >= sizeof(kinds) / sizeof(kinds[0]))
		return FAIL(-EINVAL, "there is no fault number %u", faults->kind);
	need = unmet_need(kinds[faults->kind].needs, config, backend, ranks);
	if (need)
		return FAIL(-EINVAL, "%s needs %s", kinds[faults->kind].name, need);
	if (faults->kind && (faults->rank >= ranks || !faults->call))
		return FAIL(-EINVAL, "%s needs a rank below %u and a call from 1 on",
			    kinds[faults->kind].name, ranks);
	if (faults->gate_count > gate_limit)
		return FAIL(-EINVAL, "there is room for %u gates", gate_limit);
	for (uint32_t i = 0; i < faults->gate_count; i++) {
		if (!point_exists(faults->gates[i].at, ranks) ||
		    !point_exists(faults->gates[i].until, ranks))
			return FAIL(-EINVAL, "gate %u names a rank or site that does not exist", i);
	}
	return 0;
}

static void hold(struct epref_faults *faults, struct epref_point at, struct epref_point until)
{
	faults->gates[faults->gate_count++] = (struct epref_gate){ .at = at, .until = until };
}

/* `later` counts calls from that of the fault. */
static struct epref_point culprit(const struct epref_faults *faults, uint32_t later,
				  enum epref_site site)
{
	return (struct epref_point){ faults->rank, faults->call + later, site };
}

static struct epref_point others(const struct epref_faults *faults, uint32_t later,
				 enum epref_site site)
{
	return (struct epref_point){ EPREF_OTHER_RANKS, faults->call + later, site };
}

void epref_faults__complete(struct epref_faults *faults)
{
	if (!faults->hold_ms)
		faults->hold_ms = DEFAULT_HOLD_MS;
	if (!faults->jitter_us)
		faults->jitter_us = DEFAULT_JITTER_US;
	switch (faults->kind) {
	case EPREF_SKIP_CLEAN:
		/* The others clean first, or they would wipe what the culprit runs on to send. */
		hold(faults, culprit(faults, 1, EPREF_BEFORE_POLL),
		     others(faults, 1, EPREF_BEFORE_PAYLOAD));
		hold(faults, others(faults, 1, EPREF_BEFORE_PAYLOAD),
		     culprit(faults, 1, EPREF_AFTER_READ));
		break;
	case EPREF_LATE_CLEAN:
		hold(faults, culprit(faults, 0, EPREF_AFTER_SIGNAL),
		     others(faults, 1, EPREF_AFTER_SIGNAL));
		break;
	case EPREF_NO_SYNC:
		hold(faults, others(faults, 0, EPREF_BEFORE_PAYLOAD),
		     culprit(faults, 0, EPREF_BEFORE_POLL));
		break;
	case EPREF_HANDLE_STRIDE:
		hold(faults, culprit(faults, 0, EPREF_BEFORE_READ),
		     others(faults, 1, EPREF_AFTER_SIGNAL));
		break;
	default:
		break;
	}
}

bool epref_faults__need_schedule(const struct epref_faults *faults)
{
	return faults->kind || faults->gate_count || faults->jitter_seed;
}
