/* A kernel that signals nobody, but records as if it did. Its values follow from call and lane. */
#ifndef TESTS_TOY_RANK_KERNEL_H
#define TESTS_TOY_RANK_KERNEL_H

#include <eptrace/eptrace.h>

enum { TOY_LANES = 4, TOY_BANK = 0x1000, TOY_MAX_WAIT_S = 30 };

enum toy_ending { TOY_COMPLETE, TOY_WAIT, TOY_MASK, TOY_TRAP, TOY_ILLEGAL };

/* Memory that the kernel shares with the host, and the host with a test. */
struct toy_shared {
	uint64_t records; /* completed so far */
	uint64_t released;
};

struct toy_launch {
	struct eptrace_probe probe;
	struct toy_shared *shared;
	enum toy_ending ending;
	uint32_t blocks;
};

EPTRACE_INLINE struct eptrace_signal toy_signal(uint64_t call, uint32_t lane, uint8_t flags)
{
	struct eptrace_signal signal = { TOY_BANK + 4 * lane, (uint32_t)call * TOY_LANES + lane,
					 (uint16_t)lane, (uint8_t)(EPTRACE_HAS_PEER | flags) };

	return signal;
}

EPTRACE_INLINE void toy_count_record(const struct toy_launch *launch)
{
	eptrace_store(&launch->shared->records, eptrace_load(&launch->shared->records) + 1);
}

EPTRACE_INLINE void toy_send(const struct toy_launch *launch, struct eptrace_frame frame)
{
	eptrace_probe__start(&launch->probe, frame, EPTRACE_DISPATCH, eptrace_now(), TOY_BANK);
	toy_count_record(launch);
	for (uint32_t lane = 0; lane < TOY_LANES && (launch->probe.phases & EPTRACE_SEND); lane++) {
		eptrace_probe__sent(frame, lane, EPTRACE_CNT_SENT, eptrace_now(),
				    toy_signal(frame.call, lane, 0));
		toy_count_record(launch);
	}
	if (launch->ending != TOY_COMPLETE && launch->ending != TOY_ILLEGAL)
		eptrace_probe__waiting(&launch->probe, frame, 0, eptrace_now(),
				       toy_signal(frame.call, 0, 0));
	if (launch->ending == TOY_MASK || launch->ending == TOY_TRAP)
		eptrace_probe__keep(&launch->probe, frame, EPTRACE_TIMEOUT, eptrace_now(),
				    toy_signal(frame.call, 0, EPTRACE_WAITED));
}

EPTRACE_INLINE bool toy_must_wait(const struct toy_launch *launch, uint64_t since)
{
	return launch->ending == TOY_WAIT && !eptrace_load(&launch->shared->released) &&
	       eptrace_now() - since < TOY_MAX_WAIT_S * 1000000000ULL;
}

EPTRACE_INLINE void toy_finish(const struct toy_launch *launch, struct eptrace_frame frame)
{
	if (launch->ending == TOY_WAIT)
		eptrace_probe__got(&launch->probe, frame, 0, EPTRACE_CNT_GOT, eptrace_now(),
				   toy_signal(frame.call, 0, EPTRACE_WAITED));
	eptrace_probe__end(&launch->probe, frame, EPTRACE_DISPATCH, eptrace_now());
	toy_count_record(launch);
}

#ifdef __cplusplus
extern "C" {
#endif

/* What cpu.c and gpu.cu each provide. */
enum eptrace_writer device__open(struct toy_shared **shared);
void device__launch(const struct toy_launch *launch);
int device__synchronize(void); /* returns a CUDA error number */
void device__begin_capture(void);
void device__end_capture(void);
void device__replay(void);
void device__fill_memory(void);

#ifdef __cplusplus
}
#endif

#endif
