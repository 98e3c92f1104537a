#include "repro/model/fault.h"

const char *const fault_names[FAULT_COUNT + 1] = {
	[FAULT_STALE] = "stale",
	[FAULT_EARLY] = "early",
	[FAULT_WIPED] = "wiped",
	[FAULT_OVERWRITTEN] = "overwritten",
	[FAULT_WRONG_DATA] = "wrong-data",
	[FAULT_HANG] = "hang",
	[FAULT_SPIN] = "spin",
	[FAULT_TRAP] = "trap",
};

const char *const fault_meanings[FAULT_COUNT] = {
	[FAULT_STALE] = "a poll accepts what an earlier call left in its slot",
	[FAULT_EARLY] = "a poll accepts a later call's signal",
	[FAULT_WIPED] = "a clean erases a signal that is still to be read",
	[FAULT_OVERWRITTEN] = "a signal lands on one that is still to be read",
	[FAULT_WRONG_DATA] = "a rank reads a payload or a count that is not its call's",
	[FAULT_HANG] = "a poll waits for ever",
	[FAULT_SPIN] = "a dispatch spins on the send counters of a pending one",
	[FAULT_TRAP] = "the protocol refuses a call, or plans it outside the banks",
};
