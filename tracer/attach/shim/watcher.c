#include "tracer/attach/shim/watcher.h"

#include "tracer/attach/shim/driver.h"
#include "tracer/attach/shim/markers.h"
#include "tracer/attach/shim/recent_kernels.h"
#include "tracer/attach/shim/registry.h"
#include "tracer/ring/cuda_driver.h"
#include "tracer/ring/ring.h"
#include "tracer/ring/say.h"

#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define PERIOD_NS 10000000
#define EXIT_PATIENCE_NS 500000000

/* After this many looks with no launch, the last kernels are worth their room in the ring. */
enum { QUIET_LOOKS = 10 };

static _Atomic pid_t owner; /* a forked child has no watcher, and sees a stranger's id here */
static pthread_t thread;
static sem_t stop;

struct look {
	bool quiet;
	bool last;
};

static struct timespec from_now(uint64_t delay_ns)
{
	uint64_t time_ns = eptrace_now() + delay_ns;

	return (struct timespec){ (time_t)(time_ns / 1000000000), (long)(time_ns % 1000000000) };
}

static void look_at(struct group *group, const struct look *look)
{
	/* The job gets until the next look to run into an error, and so to name its own call. */
	bool reports_error = look->last || group->fatal_error;

	if (group->markers && !group->fatal_error) {
		uint64_t ended = 0;
		int result = markers__poll(group->markers, &ended);

		eptrace_ring__ended(group->ring, ended);
		group->fatal_error = cuda_error__is_fatal(result) ? result : 0;
	}
	if (look->quiet || group->fatal_error)
		recent_kernels__record(group);
	if (reports_error)
		eptrace_ring__cuda_error(group->ring, group->fatal_error, "eptrace's cuEventQuery");
}

static void visit(struct group *group, const void *look)
{
	driver__enter_context(group->context);
	look_at(group, look);
}

static void *watch(void *unused)
{
	struct look look = { 0 };
	uint64_t launched = 0;
	uint64_t looks_since_launch = 0;

	while (!look.last) {
		struct timespec deadline = from_now(PERIOD_NS);

		look.last = sem_timedwait(&stop, &deadline) == 0;
		looks_since_launch =
			launched == recent_kernels__count() ? looks_since_launch + 1 : 0;
		launched = recent_kernels__count();
		look.quiet = look.last || looks_since_launch >= QUIET_LOOKS;
		registry__visit(NULL, visit, &look);
	}
	return unused;
}

/* Runs before the driver's own exit handler, which was registered earlier. */
static void stop_at_exit(void)
{
	struct timespec deadline = from_now(EXIT_PATIENCE_NS);

	if (owner != getpid())
		return;
	owner = 0;
	sem_post(&stop);
	pthread_timedjoin_np(thread, NULL, &deadline);
}

void watcher__start(void)
{
	sigset_t all;
	sigset_t before;

	if (atomic_exchange(&owner, getpid()) == getpid())
		return;
	sem_init(&stop, 0, 0);
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	if (pthread_create(&thread, NULL, watch, NULL)) {
		owner = 0;
		SAY_ONCE("cannot start a thread; hangs in NCCL EP will go unnoticed");
	} else {
		pthread_setname_np(thread, "eptrace-watcher");
		atexit(stop_at_exit);
	}
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

/* High throughput has kernels besides the probed one, and its calls are too long to feel a marker.
 */
static bool probes_report_ends(const struct group *group)
{
	return group->probes == PROBES_BOUND && !group->missed_launch &&
	       group__is(group, NCCL_EP_LOW_LATENCY);
}

void watcher__follow(struct group *group, void *stream)
{
	uint64_t launches = eptrace_load(&group->ring->header->progress.launches_enqueued);

	/* One marker is still needed then, to ask for errors by. */
	if (probes_report_ends(group) && group->is_followed)
		return;
	group->is_followed = true;
	/* A launch that nobody can see the end of must not look hung. */
	if (group->markers && owner)
		markers__post(group->markers, stream, launches);
	else
		eptrace_ring__ended(group->ring, launches);
}

void watcher__last_look(struct group *group)
{
	look_at(group, &(struct look){ .last = true });
}
