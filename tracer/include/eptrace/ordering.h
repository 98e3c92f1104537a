/* The clock and the memory operations of the probes, for the GPU and for the CPU. */
#ifndef EPTRACE_ORDERING_H
#define EPTRACE_ORDERING_H

#include <eptrace/format.h>

#include <time.h>

EPTRACE_INLINE uint64_t eptrace_now(void)
{
#ifdef __CUDA_ARCH__
	uint64_t now;

	asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now)::"memory");
	return now;
#else
	struct timespec now;

	(void)timespec_get(&now, TIME_UTC);
	return (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;
#endif
}

EPTRACE_INLINE uint64_t eptrace_load(const uint64_t *word)
{
#ifdef __CUDA_ARCH__
	return *(const volatile uint64_t *)word;
#else
	return __atomic_load_n(word, __ATOMIC_ACQUIRE);
#endif
}

EPTRACE_INLINE void eptrace_store(uint64_t *word, uint64_t value)
{
#ifdef __CUDA_ARCH__
	*(volatile uint64_t *)word = value;
#else
	__atomic_store_n(word, value, __ATOMIC_RELEASE);
#endif
}

EPTRACE_INLINE uint64_t eptrace_fetch_add(uint64_t *word, uint64_t amount)
{
#ifdef __CUDA_ARCH__
	return atomicAdd((unsigned long long *)word, (unsigned long long)amount);
#else
	return __atomic_fetch_add(word, amount, __ATOMIC_ACQ_REL);
#endif
}

EPTRACE_INLINE void eptrace_add32(uint32_t *word, uint32_t amount)
{
#ifdef __CUDA_ARCH__
	atomicAdd(word, amount);
#else
	__atomic_fetch_add(word, amount, __ATOMIC_ACQ_REL);
#endif
}

EPTRACE_INLINE void eptrace_fence(void)
{
#ifdef __CUDA_ARCH__
	__threadfence_system();
#else
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
#endif
}

/* Unordered: a reader that sees only one half finds that the check does not match. */
EPTRACE_INLINE void eptrace_store_record(struct eptrace_record *cell,
					 const struct eptrace_record *record)
{
#ifdef __CUDA_ARCH__
	uint64_t words[4];

	memcpy(words, record, sizeof(words));
	asm volatile("st.global.v2.u64 [%0], {%1, %2}; st.global.v2.u64 [%0+16], {%3, %4};"
		     :
		     : "l"(__cvta_generic_to_global(cell)), "l"(words[0]), "l"(words[1]),
		       "l"(words[2]), "l"(words[3]));
#else
	*cell = *record;
	/* Keeps the compiler from holding the record back across a spin. */
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
#endif
}

#endif
