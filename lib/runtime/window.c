/* Host windows are memfds, which peers open through /proc, so that no file is ever left behind. */
#include "window.h"

#include "error.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct view {
	char *host;
	char *exposed;
	struct gpu_mapping gpu;
};

struct window {
	struct epref_stream *stream;
	const struct peers *peers;
	enum window_place place;
	size_t bytes;
	struct view views[EPREF_MAX_RANKS];
};

struct invitation {
	int fd;
	struct gpu_export gpu;
};

static int window__map_file(struct window *window, int fd, struct view *view)
{
	const struct gpu_operations *gpu = window->stream->backend->gpu;
	void *host = mmap(NULL, window->bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (host == MAP_FAILED)
		return FAIL(-errno, "cannot map %zu bytes of shared memory: %m", window->bytes);
	view->host = host;
	view->exposed = gpu ? gpu->expose(window->stream, host, window->bytes) : host;
	return view->exposed ? 0 : -EIO;
}

static int window__allocate(struct window *window, enum window_reach reach, struct invitation *own)
{
	struct view *view = &window->views[window->peers->network.rank];

	if (window->place == WINDOW_ON_GPU) {
		own->gpu.bytes = window->bytes;
		own->gpu.fabric = reach == WINDOW_ON_ALL_RANKS && peers__span_hosts(window->peers);
		return window->stream->backend->gpu->export(window->stream, &own->gpu, &view->gpu);
	}
	own->fd = memfd_create("epref", MFD_CLOEXEC);
	if (own->fd < 0 || ftruncate(own->fd, (off_t)window->bytes))
		return FAIL(-errno, "cannot make %zu bytes of shared memory: %m", window->bytes);
	return window__map_file(window, own->fd, view);
}

static int window__accept(struct window *window, uint32_t rank, const struct invitation *invitation)
{
	const struct peers *peers = window->peers;
	char path[64];
	int err, fd;

	if (window->place == WINDOW_ON_GPU)
		return window->stream->backend->gpu->import(window->stream, &invitation->gpu,
							    peers__share_process(peers, rank),
							    &window->views[rank].gpu);
	if (!peers__share_host(peers, rank))
		return FAIL(
			-ENOTSUP,
			"rank %u is on another host, which the cpu back end reaches only by the proxy transport",
			rank);
	(void)snprintf(path, sizeof(path), "/proc/%d/fd/%d", peers->all[rank].pid, invitation->fd);
	fd = open(path, O_RDWR | O_CLOEXEC);
	if (fd < 0)
		return FAIL(-errno, "cannot open the memory of rank %u, %s: %m", rank, path);
	err = window__map_file(window, fd, &window->views[rank]);
	close(fd);
	return err;
}

static int window__connect(struct window *window, enum window_reach reach,
			   const struct invitation *own)
{
	const struct peers *peers = window->peers;
	struct invitation all[EPREF_MAX_RANKS];
	int err = peers__allgather(peers, own, all, sizeof(*own));

	for (uint32_t rank = 0; !err && rank < peers->network.rank_count; rank++) {
		if (rank != peers->network.rank &&
		    (reach == WINDOW_ON_ALL_RANKS || peers__share_host(peers, rank)))
			err = window__accept(window, rank, &all[rank]);
	}
	return peers__agree(peers, err);
}

int window__create(struct epref_stream *stream, const struct peers *peers, enum window_place place,
		   enum window_reach reach, size_t bytes, struct window **window)
{
	struct window *made = calloc(1, sizeof(*made));
	struct invitation own = { .fd = -1 };
	int err;

	*window = NULL;
	if (!made)
		return peers__agree(peers, FAIL(-ENOMEM, "no memory for a window"));
	made->stream = stream;
	made->peers = peers;
	made->place = place;
	made->bytes = bytes;
	err = peers__agree(peers, window__allocate(made, reach, &own));
	if (!err && reach != WINDOW_PRIVATE)
		err = window__connect(made, reach, &own);
	if (own.fd >= 0)
		close(own.fd);
	if (err)
		window__destroy(made);
	else
		*window = made;
	return err;
}

void window__destroy(struct window *window)
{
	if (!window)
		return;

	const struct gpu_operations *gpu = window->stream->backend->gpu;

	for (uint32_t rank = 0; rank < EPREF_MAX_RANKS; rank++) {
		struct view *view = &window->views[rank];

		if (gpu && view->gpu.address)
			gpu->unmap(&view->gpu);
		if (gpu && view->exposed)
			gpu->withdraw(view->host);
		if (view->host)
			munmap(view->host, window->bytes);
	}
	free(window);
}

char *window__address(const struct window *window, uint32_t rank)
{
	const struct view *view = &window->views[rank];

	return window->place == WINDOW_ON_GPU ? view->gpu.address : view->exposed;
}

char *window__host_address(const struct window *window)
{
	return window->views[window->peers->network.rank].host;
}
