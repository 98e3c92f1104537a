/*
 * Who does what in a launch, so that the same steps run on a GPU and on a CPU.
 *
 * On a GPU the first warp of block 0 is the control: it cleans, signals, polls and records. The
 * other blocks are workers, which move payload in teams, a row to a team. On a CPU one thread is
 * the control and the only team.
 */
#ifndef LIB_KERNEL_THREADS_H
#define LIB_KERNEL_THREADS_H

#include "launch.h"

#ifdef __CUDACC__
#include "threads_cuda.h"
#else
#include "threads_cpu.h"
#endif

/* Share out the indices below `count` among the control's lanes, a team's threads, or the teams. */
#define FOR_LANES(index, count) \
	for (uint32_t index = control_lane(); (index) < (count); (index) += CONTROL_LANES)
#define FOR_MEMBERS(index, count) \
	for (uint32_t index = team_member(); (index) < (count); (index) += TEAM_MEMBERS)
#define FOR_TEAMS(index, count) \
	for (uint32_t index = team_index(); (index) < (count); (index) += team_count())

KERNEL_FUNCTION uint32_t at_most(uint32_t value, uint32_t limit)
{
	return value < limit ? value : limit;
}

#endif
