/* What can go wrong in the model. */
#ifndef REPRO_MODEL_FAULT_H
#define REPRO_MODEL_FAULT_H

enum fault {
	FAULT_STALE,
	FAULT_EARLY,
	FAULT_WIPED,
	FAULT_OVERWRITTEN,
	FAULT_WRONG_DATA,
	FAULT_HANG,
	FAULT_SPIN,
	FAULT_TRAP,
	FAULT_COUNT,
};

/* A set of faults is a mask of these. */
#define FAULT_BIT(fault) (1U << (fault))
#define FAULT_ANY (FAULT_BIT(FAULT_COUNT) - 1)

/* Ends with NULL. */
extern const char *const fault_names[FAULT_COUNT + 1];
extern const char *const fault_meanings[FAULT_COUNT];

#endif
