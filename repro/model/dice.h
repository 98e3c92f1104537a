/* Seeded random numbers that are the same on every machine. */
#ifndef REPRO_MODEL_DICE_H
#define REPRO_MODEL_DICE_H

#include <stdint.h>

/* The finaliser of SplitMix64. */
static inline uint64_t dice__mix(uint64_t value)
{
	value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9ULL;
	value = (value ^ value >> 27) * 0x94d049bb133111ebULL;
	return value ^ value >> 31;
}

static inline uint64_t dice__next(uint64_t *dice)
{
	*dice += 0x9e3779b97f4a7c15ULL;
	return dice__mix(*dice);
}

/* From 0 to sides - 1. */
static inline uint64_t dice__roll(uint64_t *dice, uint64_t sides)
{
	return dice__next(dice) % sides;
}

#endif
