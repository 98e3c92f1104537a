#include "tracer/supervisor/device_frames.h"

#include "tracer/ring/cuda_driver.h"
#include "tracer/ring/say.h"
#include "tracer/supervisor/clock.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#define ANSWER_TIMEOUT (2 * SECOND)
/* The driver frees a dead rank's memory a little after the process has gone. */
#define MEMORY_PATIENCE (5 * SECOND)

/* Returns the rank's CUresult, -EPIPE if it has hung up, or -ETIMEDOUT. */
static int ask_rank(const struct watch *watch)
{
	const uint64_t deadline = clock__now() + ANSWER_TIMEOUT;
	struct session_message message = { .kind = MESSAGE_COPY, .value = deadline };

	if (watch->socket < 0 || session__send(watch->socket, &message, NULL) == -EPIPE)
		return -EPIPE;
	for (int timeout_ms; (timeout_ms = clock__ms_until(deadline));) {
		int err = session__receive(watch->socket, &message, NULL, timeout_ms);

		if (err == -EPIPE)
			return err;
		if (!err && message.kind == MESSAGE_COPIED && message.value == deadline)
			return message.error;
	}
	return -ETIMEDOUT;
}

static int find_device(const struct cuda_driver *cuda, const uint8_t *uuid, int *device)
{
	int count = 0;
	int result = cuda->cuInit(0);

	if (!result)
		result = cuda->cuDeviceGetCount(&count);
	for (*device = 0; !result && *device < count; ++*device) {
		uint8_t other[CUDA_UUID_BYTES];

		result = cuda->cuDeviceGetUuid(other, *device);
		if (!result && memcmp(uuid, other, sizeof(other)) == 0)
			return 0;
	}
	return result ? result : CUDA_NO_DEVICE;
}

static int copy_in_own_context(const struct cuda_driver *cuda, const struct watch *watch)
{
	struct eptrace_section frames = watch->ring.fixed.frames;
	uint64_t handle = 0;
	uint64_t address = 0;
	void *context = NULL;
	int device;
	int result = find_device(cuda, watch->hello.gpu_uuid, &device);

	if (!result)
		result = cuda->cuDevicePrimaryCtxRetain(&context, device);
	if (!result)
		result = cuda->cuCtxSetCurrent(context);
	if (!result)
		result = cuda->cuMemImportFromShareableHandle(
			&handle, (void *)(intptr_t)watch->gpu_memory, CUDA_HANDLE_POSIX_FD);
	if (!result)
		result = cuda_driver__map(cuda, handle, watch->hello.value, device, &address);
	if (result)
		return result;
	result = cuda->cuMemcpyDtoHAsync(ring_view__at(&watch->ring, frames), address, frames.bytes,
					 NULL);
	if (!result)
		result = cuda->cuStreamSynchronize(NULL);
	cuda_driver__unmap(cuda, address, watch->hello.value);
	return result;
}

static int read_directly(const struct watch *watch)
{
	const struct cuda_driver *cuda = cuda_driver__load();
	uint64_t deadline = clock__now() + (watch->process.settled ? MEMORY_PATIENCE : 0);
	int result = CUDA_NO_DEVICE;

	while (cuda && (result = copy_in_own_context(cuda, watch)) == CUDA_OUT_OF_MEMORY &&
	       clock__ms_until(deadline))
		clock__sleep(250 * MILLISECOND);
	return result;
}

bool device_frames__fetch(const struct watch *watch)
{
	int answer = watch->process.state == EPTRACE_PROCESS_ALIVE ? ask_rank(watch) : -EPIPE;

	/* A rank that closes its ring copies the frames unasked. */
	if (answer == 0 || !ring_view__has_flag(&watch->ring, EPTRACE_DEVICE_BACKED))
		return true;
	if (answer == -ETIMEDOUT && !watch->fault) {
		say("rank %" PRIu32
		    " does not answer; its device events will be saved when it ends",
		    watch->ring.fixed.rank);
		return false;
	}

	int result = read_directly(watch);

	if (result)
		say("cannot read the device events of rank %" PRIu32 ": %s%s",
		    watch->ring.fixed.rank, cuda_error__name(result),
		    watch->finished ? "" : "; will try again when it ends");
	return !result;
}
