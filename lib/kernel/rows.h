/* How a team copies and sums rows of bf16 values, sixteen bytes at a time. */
#ifndef LIB_KERNEL_ROWS_H
#define LIB_KERNEL_ROWS_H

#include "pass.h"

#include <string.h>

/* A thread starts this many loads before it uses the first, to wait for memory only once. */
#define CHUNKS_IN_FLIGHT 2U
#define ROWS_IN_FLIGHT 8U
#define CHUNK_WORDS 4U

struct chunk {
	uint32_t words[CHUNK_WORDS];
} __attribute__((aligned(16), may_alias));

KERNEL_FUNCTION float float_from_bits(uint32_t bits)
{
	float value;

	memcpy(&value, &bits, sizeof(value));
	return value;
}

/* To nearest, ties to even. */
KERNEL_FUNCTION uint32_t round_to_bf16(float value)
{
	uint32_t bits;

	memcpy(&bits, &value, sizeof(bits));
	if ((bits & 0x7fffffffU) > 0x7f800000U)
		return 0x7fffU;
	return (bits + 0x7fffU + (bits >> 16 & 1)) >> 16;
}

/* Copies `from` to each of the first `count` addresses in the team's memory. */
KERNEL_FUNCTION void pass__scatter_row(const struct pass *pass, const char *from, uint32_t count)
{
	uint32_t chunks = pass->args->row_bytes / sizeof(struct chunk);

	for (uint32_t first = team_member(); first < chunks;
	     first += CHUNKS_IN_FLIGHT * TEAM_MEMBERS) {
		struct chunk held[CHUNKS_IN_FLIGHT];

		UNROLLED
		for (uint32_t i = 0; i < CHUNKS_IN_FLIGHT; i++)
			held[i] = ((const struct chunk *)
					   from)[at_most(first + i * TEAM_MEMBERS, chunks - 1)];
		for (uint32_t k = 0; k < count; k++) {
			struct chunk *to = (struct chunk *)pass->team->addresses[k];

			UNROLLED
			for (uint32_t i = 0; i < CHUNKS_IN_FLIGHT; i++) {
				if (to && first + i * TEAM_MEMBERS < chunks)
					to[first + i * TEAM_MEMBERS] = held[i];
			}
		}
	}
}

KERNEL_FUNCTION void add_chunk(float *sums, struct chunk chunk, float weight)
{
	UNROLLED
	for (uint32_t i = 0; i < CHUNK_WORDS; i++) {
		sums[2 * i] += weight * float_from_bits(chunk.words[i] << 16);
		sums[2 * i + 1] += weight * float_from_bits(chunk.words[i] & 0xffff0000U);
	}
}

KERNEL_FUNCTION void pass__add_rows(const struct pass *pass, float *sums, uint32_t index,
				    uint32_t first)
{
	const struct team_memory *team = pass->team;
	struct chunk held[ROWS_IN_FLIGHT] = { { { 0 } } };

	UNROLLED
	for (uint32_t i = 0; i < ROWS_IN_FLIGHT; i++) {
		if (first + i < pass->args->topk && team->addresses[first + i])
			held[i] = ((const struct chunk *)team->addresses[first + i])[index];
	}
	UNROLLED
	for (uint32_t i = 0; i < ROWS_IN_FLIGHT; i++) {
		if (first + i < pass->args->topk && team->addresses[first + i])
			add_chunk(sums, held[i], team->choices[first + i].weight);
	}
}

/* Writes the sum of the rows at the team's addresses, each times the weight of its choice. */
KERNEL_FUNCTION void pass__sum_rows(const struct pass *pass, char *to)
{
	FOR_MEMBERS (index, pass->args->row_bytes / sizeof(struct chunk)) {
		float sums[2 * CHUNK_WORDS] = { 0 };
		struct chunk result;

		for (uint32_t first = 0; first < pass->args->topk; first += ROWS_IN_FLIGHT)
			pass__add_rows(pass, sums, index, first);
		UNROLLED
		for (uint32_t i = 0; i < CHUNK_WORDS; i++)
			result.words[i] =
				round_to_bf16(sums[2 * i]) | round_to_bf16(sums[2 * i + 1]) << 16;
		((struct chunk *)to)[index] = result;
	}
}

#endif
