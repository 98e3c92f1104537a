#include "tracer/supervisor/ring_view.h"

#include "tracer/ring/layout.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

static int map(struct ring_view *view)
{
	struct stat status;

	if (fstat(view->fd, &status) != 0)
		return -errno;
	if (!S_ISREG(status.st_mode) ||
	    pread(view->fd, &view->fixed, sizeof(view->fixed), 0) != sizeof(view->fixed) ||
	    !layout__is_sound(&view->fixed, status.st_size))
		return -EBADMSG;

	void *memory = mmap(NULL, status.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, view->fd, 0);

	if (memory == MAP_FAILED)
		return -errno;
	view->live = memory;
	return 0;
}

int ring_view__open(struct ring_view *view, int fd)
{
	*view = (struct ring_view){ .fd = fd };

	int err = map(view);

	if (err && fd >= 0)
		close(fd);
	return err;
}

int ring_view__open_file(struct ring_view *view, int dir, const char *name, bool *in_use)
{
	int fd = openat(dir, name, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);

	*in_use = true;
	if (fd < 0)
		return -errno;
	*in_use = flock(fd, LOCK_EX | LOCK_NB) != 0;
	flock(fd, LOCK_UN);
	return ring_view__open(view, fd);
}

void ring_view__close(struct ring_view *view)
{
	if (!view->live)
		return;
	munmap(view->live, view->fixed.ring_bytes);
	close(view->fd);
	view->live = NULL;
}

const struct eptrace_process *ring_view__process(const struct ring_view *view)
{
	return layout__is_process(&view->fixed) ? ring_view__at(view, view->fixed.process) : NULL;
}

static uint32_t count_within(const uint32_t *count, uint32_t capacity)
{
	uint32_t claimed = __atomic_load_n(count, __ATOMIC_ACQUIRE);

	return MIN(claimed, capacity);
}

uint32_t ring_view__stream_count(const struct ring_view *view)
{
	const struct eptrace_process *process = ring_view__process(view);

	return process ? count_within(&process->stream_count, EPTRACE_MAX_STREAMS) : 0;
}

uint32_t ring_view__communicator_count(const struct ring_view *view)
{
	const struct eptrace_process *process = ring_view__process(view);

	return process ? count_within(&process->communicator_count, EPTRACE_MAX_COMMUNICATORS) : 0;
}

long ring_view__count_fact(const struct ring_view *view, const char *key)
{
	char *facts = strndup(ring_view__at(view, view->fixed.facts), view->fixed.facts.bytes);
	long count = -1;

	for (char *rest = facts; rest;) {
		char *value = strsep(&rest, "\n");

		if (strcmp(strsep(&value, "="), key) == 0 && value)
			count = strtol(value, NULL, 10);
	}
	free(facts);
	return count;
}

bool ring_view__is_busy(const struct ring_view *view)
{
	const struct eptrace_progress *progress = &view->live->progress;
	uint64_t enqueued = eptrace_load(&progress->launches_enqueued);

	for (uint32_t i = 0; i < ring_view__stream_count(view); i++) {
		const struct eptrace_stream *stream = &ring_view__process(view)->streams[i];

		if (eptrace_load(&stream->passed) < eptrace_load(&stream->marked))
			return true;
	}
	return enqueued > eptrace_load(&progress->launches_ended) ||
	       (int32_t)__atomic_load_n(&progress->open_waits, __ATOMIC_RELAXED) > 0;
}

bool ring_view__kept(const struct ring_view *view, uint64_t index, struct eptrace_record *record)
{
	const struct eptrace_record *kept = ring_view__at(view, view->fixed.kept);
	uint64_t half = view->fixed.kept.bytes / sizeof(*kept) / 2;

	if (!half)
		return false;
	*record = kept[index < half ? index : half + index % half];
	return record->check == eptrace_record__check(record);
}

static void copy_section(void *image, const struct ring_view *view, struct eptrace_section section)
{
	memcpy((char *)image + section.offset, ring_view__at(view, section), section.bytes);
	eptrace_fence();
}

/*
 * The marks come first, so that the work which they have passed is in the copy. The count of nodes
 * comes last, so that it tells which of them were overwritten.
 */
static void copy_process(void *image, const struct ring_view *view)
{
	struct eptrace_section rest = view->fixed.process;
	struct eptrace_process *process = (void *)((char *)image + rest.offset);

	copy_section(image, view, (struct eptrace_section){ rest.offset, sizeof(*process) });
	rest.offset += sizeof(*process);
	rest.bytes -= sizeof(*process);
	copy_section(image, view, rest);
	process->node_count = eptrace_load(&ring_view__process(view)->node_count);
}

struct eptrace_header *ring_view__copy(const struct ring_view *view, bool with_frames)
{
	struct eptrace_header *image = calloc(1, view->fixed.ring_bytes);

	if (!image)
		return NULL;
	/* Against the order of writing, so that what an entry refers to is in the copy too. */
	if (with_frames)
		copy_section(image, view, view->fixed.frames);
	if (layout__is_process(&view->fixed))
		copy_process(image, view);
	*image = view->fixed;
	image->flags = view->live->flags;
	image->progress = view->live->progress;
	image->first_error = view->live->first_error;
	eptrace_fence();
	copy_section(image, view, view->fixed.kept);
	copy_section(image, view, view->fixed.host);
	copy_section(image, view, view->fixed.regions);
	image->must_understand |= view->live->must_understand &
				  (EPTRACE_FEATURE_DISCIPLINES | EPTRACE_FEATURE_MIXED_PROBES);
	image->may_ignore |=
		view->live->may_ignore & (EPTRACE_FEATURE_JOB_MARKS | EPTRACE_FEATURE_LONG_WAITS);
	image->long_waits = view->live->long_waits;
	memcpy(image->job_marks, view->live->job_marks, sizeof(image->job_marks));
	if (image->must_understand)
		image->version = EPTRACE_FORMAT_VERSION_WITH_FEATURES;
	copy_section(image, view, view->fixed.facts);
	return image;
}
