#include "tracer/attach/nccl_ep_build.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define KERNEL_SOURCE "device/ll_ep.cuh"

struct bytes {
	const char *start;
	size_t size;
};

typedef void scan_function(struct nccl_ep_build *build, const void *bytes, size_t size);

/* What follows the first `text`; no start if there is none. */
static struct bytes after(struct bytes bytes, const char *text)
{
	size_t length = strlen(text);
	const char *found = bytes.size ? memmem(bytes.start, bytes.size, text, length) : NULL;

	if (!found)
		return (struct bytes){ 0 };
	return (struct bytes){ found + length,
			       bytes.size - (size_t)(found - bytes.start) - length };
}

static bool contains(struct bytes bytes, const char *text)
{
	return after(bytes, text).start != NULL;
}

static void copy_version(struct nccl_ep_build *build, struct bytes text)
{
	for (size_t i = 0; i < text.size && i + 1 < sizeof(build->version); i++) {
		if (!isdigit((unsigned char)text.start[i]) && text.start[i] != '.')
			break;
		build->version[i] = text.start[i];
	}
}

void nccl_ep_build__scan_library(struct nccl_ep_build *build, const void *bytes, size_t size)
{
	struct bytes library = { bytes, size };

	*build = (struct nccl_ep_build){ 0 };
	copy_version(build, after(library, "NCCL EP version "));
	if (contains(library, PREBUILT_DISPATCH_SUFFIX) &&
	    contains(library, PREBUILT_COMBINE_SUFFIX)) {
		build->design = NCCL_EP_HANDLE_PARITY;
		build->lacks_combine_fence = true;
	} else if (contains(library, "nccl_ep_jit_ll_dispatch_kernel") &&
		   contains(library, "p.epochState, p.payloadSlotStride")) {
		build->design = NCCL_EP_GROUP_EPOCH;
	}
}

void nccl_ep_build__scan_kernel_source(struct nccl_ep_build *build, const void *bytes, size_t size)
{
	struct bytes receive = after((struct bytes){ bytes, size }, "LOW_LATENCY_COMBINE_RECV:");

	if (!receive.start)
		return;
	build->lacks_combine_fence =
		!contains(receive, "fence_view_async_shared") && !contains(receive, "fence.proxy");
	build->lacks_split_combine_sync =
		contains(receive, "if (phases & LOW_LATENCY_SEND_PHASE) cg::this_grid().sync()");
}

static int scan_file(struct nccl_ep_build *build, const char *path, scan_function *scan)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct stat status;
	int err = 0;

	if (fd < 0)
		return -errno;
	if (fstat(fd, &status) || !S_ISREG(status.st_mode) || !status.st_size) {
		close(fd);
		return -ENOEXEC;
	}

	size_t size = (size_t)status.st_size;
	void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);

	if (bytes == MAP_FAILED) {
		err = -errno;
	} else {
		scan(build, bytes, size);
		munmap(bytes, size);
	}
	close(fd);
	return err;
}

static int scan_source_in(struct nccl_ep_build *build, const char *root, size_t root_length,
			  const char *folder)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%.*s/%s/" KERNEL_SOURCE, (int)root_length, root, folder);
	return scan_file(build, path, nccl_ep_build__scan_kernel_source);
}

/* The variables in NCCL EP's order of precedence, then the places where it is installed. */
static void scan_source(struct nccl_ep_build *build, const char *library)
{
	const char *source = getenv("NCCL_EP_JIT_SOURCE_DIR");
	const char *home = getenv("NCCL_EP_HOME");
	const char *slash = strrchr(library, '/');

	if (source && *source) {
		scan_source_in(build, source, strlen(source), ".");
	} else if (home && *home) {
		scan_source_in(build, home, strlen(home), "include/nccl_ep");
	} else if (slash) {
		size_t length = (size_t)(slash - library);

		if (scan_source_in(build, library, length, "../include/nccl_ep"))
			scan_source_in(build, library, length, "../../include/nccl_ep");
	}
}

int nccl_ep_build__identify(struct nccl_ep_build *build, const char *path)
{
	*build = (struct nccl_ep_build){ 0 };

	int err = scan_file(build, path, nccl_ep_build__scan_library);

	if (!err && build->design == NCCL_EP_GROUP_EPOCH)
		scan_source(build, path);
	return err;
}

static void scan_nccl(struct nccl_ep_build *build, const void *bytes, size_t size)
{
	struct bytes rest = { bytes, size };

	/* Its messages have these words too, but with no number after them. */
	while (!build->version[0] && (rest = after(rest, "NCCL version ")).start)
		copy_version(build, rest);
}

int nccl_ep_build__identify_nccl(struct nccl_ep_build *build, const char *path)
{
	*build = (struct nccl_ep_build){ 0 };
	return scan_file(build, path, scan_nccl);
}

const char *nccl_ep_build__name(const struct nccl_ep_build *build)
{
	switch (build->design) {
	case NCCL_EP_HANDLE_PARITY:
		return "handle-parity";
	case NCCL_EP_GROUP_EPOCH:
		return "group-epoch";
	default:
		return "unknown";
	}
}
