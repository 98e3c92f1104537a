/*
 * libeptrace: the host side of an instrumented EP library. Open a ring for each group, describe its
 * signal slots, and announce each call; the kernels record through <eptrace/probe.h>.
 *
 * Tracing never hurts the job: every function accepts a NULL ring and then does nothing. So
 * does a ring in a forked child. One thread at a time may record a ring's calls, launches, replays
 * and regions; any thread may use the other functions meanwhile.
 */
#ifndef EPTRACE_EPTRACE_H
#define EPTRACE_EPTRACE_H

#include <eptrace/probe.h>

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

#define EPTRACE_API __attribute__((visibility("default")))

struct eptrace_ring;

enum eptrace_writer {
	EPTRACE_WRITER_CPU,  /* host threads call the probes */
	EPTRACE_WRITER_GPU,  /* kernels do, in the calling thread's current CUDA context */
	EPTRACE_WRITER_NONE, /* no probes: host events only */
};

struct eptrace_ring_opts {
	size_t size; /* sizeof(struct eptrace_ring_opts) */
	const char *library;
	uint64_t group_id; /* the same on all ranks of the group, and different in its replicas */
	uint32_t rank;
	uint32_t rank_count;
	uint32_t lanes; /* the most signals that one call sends, or polls */
	enum eptrace_writer writer;
	bool weak_group_id; /* replicas cannot be told apart by group_id */
};

/**
 * Opens the ring of one group on one rank, where and how `eptrace run` asked for it.
 * Returns NULL with errno set to ENOTCONN if the process is not being traced, or to the cause of a
 * failure, which is also printed once.
 */
EPTRACE_API struct eptrace_ring *eptrace_ring__open(const struct eptrace_ring_opts *opts);

/** Marks the group as destroyed in good order and frees the ring. Its kernels must have ended. */
EPTRACE_API void eptrace_ring__close(struct eptrace_ring *ring);

/** Adds a fact; format.h lists the keys. Returns 0 or a negative errno. */
EPTRACE_API int eptrace_ring__set_fact(struct eptrace_ring *ring, const char *key,
				       const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/**
 * Describes signal slots from the next call on, or from the last one if its launch is still to
 * come. Sets check and first_call. Returns 0 or a negative errno.
 */
EPTRACE_API int eptrace_ring__add_region(struct eptrace_ring *ring,
					 const struct eptrace_region *region);

/** Records a new handle and returns its number. */
EPTRACE_API uint32_t eptrace_ring__add_handle(struct eptrace_ring *ring,
					      const struct eptrace_call *shape);

/**
 * Records a call before the library acts on it, and returns the argument for its kernel. `capture`
 * is the id of the stream's graph capture, or 0 if the call runs now. Sets the sequence hash.
 */
EPTRACE_API struct eptrace_probe eptrace_ring__call(struct eptrace_ring *ring, uint32_t handle,
						    const struct eptrace_call *call,
						    uint64_t capture);

/**
 * Records that the last call's kernel is being enqueued; from here on it can count as hung.
 * `flags` is 0 or EPTRACE_INFERRED.
 */
EPTRACE_API void eptrace_ring__launch(struct eptrace_ring *ring,
				      const struct eptrace_launch *launch, uint16_t flags);

/** Records that the library refused the last call, which gives its number back. */
EPTRACE_API void eptrace_ring__call_failed(struct eptrace_ring *ring, int code, const char *api);

/** Records a launch of the graph made by `capture`, and returns the number of its kernels. */
EPTRACE_API uint32_t eptrace_ring__replay(struct eptrace_ring *ring, uint64_t capture);

/** Forgets a capture whose graphs have all been destroyed. */
EPTRACE_API void eptrace_ring__forget_capture(struct eptrace_ring *ring, uint64_t capture);

/** Where kernels have no probes: reports that the first `launches` launches have ended. */
EPTRACE_API void eptrace_ring__ended(struct eptrace_ring *ring, uint64_t launches);

/** Records a CUDA error. The first sticky one makes the supervisor dump. */
EPTRACE_API void eptrace_ring__cuda_error(struct eptrace_ring *ring, int code, const char *api);

/**
 * Records any other host event, from any thread. Sets its check, serial and time, and its call if
 * that is 0.
 */
EPTRACE_API void eptrace_ring__event(struct eptrace_ring *ring,
				     const struct eptrace_host_event *event);

/** The probe with no call in it, for kernels whose arguments cannot be extended. */
EPTRACE_API struct eptrace_probe eptrace_ring__probe(const struct eptrace_ring *ring);

#ifdef __cplusplus
}
#endif

#endif
