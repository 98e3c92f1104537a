/* Runs the toy kernel in the calling thread; one that waits gets a thread of its own. */
#include "tests/toy_rank/kernel.h"

#include <pthread.h>
#include <unistd.h>

enum { GRAPH_CAPACITY = 8, LAUNCH_FAILED = 719, ILLEGAL_ADDRESS = 700 };

static struct toy_launch graph[GRAPH_CAPACITY];
static size_t graph_size;
static bool capturing;
static int sticky_error;
static pthread_t waiter;
static bool has_waiter;

static void *run_kernel(void *argument)
{
	const struct toy_launch *launch = argument;
	struct eptrace_frame frame = eptrace_probe__enter(&launch->probe, 0, launch->blocks);
	uint64_t since = eptrace_now();

	for (uint32_t block = 1; block < launch->blocks; block++)
		eptrace_probe__enter(&launch->probe, block, launch->blocks);
	toy_send(launch, frame);
	while (toy_must_wait(launch, since))
		usleep(1000);
	if (launch->ending == TOY_TRAP || launch->ending == TOY_ILLEGAL)
		sticky_error = launch->ending == TOY_TRAP ? LAUNCH_FAILED : ILLEGAL_ADDRESS;
	else
		toy_finish(launch, frame);
	return NULL;
}

enum eptrace_writer device__open(struct toy_shared **shared)
{
	(void)shared;
	return EPTRACE_WRITER_CPU;
}

void device__launch(const struct toy_launch *launch)
{
	static struct toy_launch waiting;

	if (capturing) {
		graph[graph_size++ % GRAPH_CAPACITY] = *launch;
	} else if (launch->ending == TOY_WAIT) {
		waiting = *launch;
		has_waiter = pthread_create(&waiter, NULL, run_kernel, &waiting) == 0;
	} else {
		run_kernel((void *)launch);
	}
}

int device__synchronize(void)
{
	if (has_waiter)
		pthread_join(waiter, NULL);
	has_waiter = false;
	return sticky_error;
}

void device__begin_capture(void)
{
	capturing = true;
	graph_size = 0;
}

void device__end_capture(void)
{
	capturing = false;
}

void device__replay(void)
{
	for (size_t i = 0; i < graph_size; i++)
		run_kernel(&graph[i]);
}

void device__fill_memory(void)
{
}
