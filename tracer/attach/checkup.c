#include "tracer/attach/checkup.h"

#include "tracer/attach/cupti_library.h"
#include "tracer/attach/environment.h"
#include "tracer/attach/installation.h"
#include "tracer/attach/nccl_ep_build.h"
#include "tracer/attach/python_package.h"
#include "tracer/ptx/jit.h"
#include "tracer/ring/cuda_driver.h"
#include "tracer/ring/say.h"

#include <dlfcn.h>
#include <errno.h>
#include <linux/magic.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statfs.h>
#include <unistd.h>

/* Eight rings of the usual size, and as much again for NCCL. */
#define COMFORTABLE_RING_ROOM (256ULL << 20)

enum grade { FINE, LIMITED, BLOCKED, CONTINUED };

struct checkup {
	const struct checkup_options *options;
	FILE *out;
	FILE *facts;
	char *places; /* one after another, each ended by a NUL */
	size_t places_size;
	char nccl[PATH_MAX];
	char libraries[CHECKUP_MAX_LIBRARIES][PATH_MAX];
	size_t library_count;
	unsigned layers; /* those that nothing is in the way of */
	bool blocked;
};

#define FOR_EACH_PLACE(place, checkup)                \
	for (const char *(place) = (checkup)->places; \
	     (place) < (checkup)->places + (checkup)->places_size; (place) += strlen(place) + 1)

__attribute__((format(printf, 4, 5))) static void tell(struct checkup *checkup, enum grade grade,
						       const char *subject, const char *format, ...)
{
	static const char *const marks[] = { "ok", "note", "FAIL", "" };
	char line[2 * PATH_MAX];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	fprintf(checkup->out, "%-5s %-10s %s\n", marks[grade], subject, say__make_printable(line));
	checkup->blocked |= grade == BLOCKED;
}

static void check_gpu(struct checkup *checkup)
{
	const struct cuda_driver *cuda = cuda_driver__load();
	int result = cuda ? cuda->cuInit(0) : 0;
	char name[128] = "";
	int version = 0;
	int count = 0;

	if (!cuda || result) {
		tell(checkup, LIMITED, "GPU",
		     "none (%s), so only programs on the CPU can be traced",
		     cuda ? cuda_error__name(result) : "no CUDA driver");
		return;
	}
	cuda->cuDeviceGetCount(&count);
	cuda->cuDeviceGetName(name, sizeof(name), 0);
	cuda->cuDriverGetVersion(&version);
	tell(checkup, FINE, "GPU", "%d x %s, CUDA driver %d.%d", count, name, version / 1000,
	     version % 1000 / 10);
}

static void check_ring_dir(struct checkup *checkup)
{
	const char *folder = checkup->options->ring_dir;
	struct statfs disk;

	if (statfs(folder, &disk) || access(folder, W_OK | X_OK)) {
		tell(checkup, BLOCKED, "rings", "%s: %s; choose another --ring-dir", folder,
		     strerror(errno));
		return;
	}

	unsigned long long room = disk.f_bavail * (unsigned long long)disk.f_bsize;

	if (disk.f_type != TMPFS_MAGIC)
		tell(checkup, LIMITED, "rings",
		     "%s is no tmpfs: a GPU's ring is lost if rank and supervisor both die",
		     folder);
	else if (disk.f_blocks && room < COMFORTABLE_RING_ROOM)
		tell(checkup, LIMITED, "rings",
		     "%s has only %llu MiB free: rings will be short, or left out", folder,
		     room >> 20);
	else
		tell(checkup, FINE, "rings", "%s, a tmpfs with %llu MiB free", folder, room >> 20);
}

static void check_shim(struct checkup *checkup)
{
	const char *tree = checkup->options->tree;
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/" ATTACH_SHIM_FOLDER "/" ATTACH_SHIM_NAME, tree);
	if (access(path, R_OK)) {
		tell(checkup, BLOCKED, "api", "%s: %s", path, strerror(errno));
	} else if (strpbrk(tree, ":;")) {
		tell(checkup, BLOCKED, "api", "cannot preload from a path with : or ; in it: %s",
		     tree);
	} else {
		tell(checkup, FINE, "api", "shim %s", path);
		checkup->layers |= ATTACH_API;
	}
}

static void ignore_callback(void *user, uint32_t domain, uint32_t id, const void *data)
{
	(void)user;
	(void)domain;
	(void)id;
	(void)data;
}

static void check_cupti(struct checkup *checkup)
{
	const char *injected = ptx_jit__variable("CUDA_INJECTION64_PATH");
	void *handle = cupti_library__open(checkup->nccl);
	struct cupti_library cupti;
	void *subscriber;
	Dl_info file;

	if (!handle || cupti_library__resolve(&cupti, handle) || !dladdr(cupti.enable, &file)) {
		tell(checkup, LIMITED, "launch",
		     "no libcupti: install nvidia-cuda-cupti, or name it in " CUPTI_VARIABLE);
		return;
	}
	if (injected) {
		tell(checkup, LIMITED, "launch",
		     "CUPTI goes to the tool in CUDA_INJECTION64_PATH, %s", injected);
		return;
	}

	int result = cuda_driver__load() ? cupti.subscribe(&subscriber, ignore_callback, NULL)
					 : CUPTI_NOT_INITIALIZED;

	if (result) {
		tell(checkup, LIMITED, "launch", "%s %s", file.dli_fname,
		     result == CUPTI_HAS_SUBSCRIBER
			     ? "is held by another tool"
			     : "does not start without a GPU and driver that it supports");
		return;
	}
	cupti.unsubscribe(subscriber);
	tell(checkup, FINE, "launch", "CUPTI %s", file.dli_fname);
	checkup->layers |= ATTACH_LAUNCH;
}

static void check_compiler(struct checkup *checkup)
{
	char *compiler = ptx_jit__find_compiler();
	char *cache = compiler ? ptx_jit__cache_folder() : NULL;
	char wrapper[PATH_MAX];

	snprintf(wrapper, sizeof(wrapper), "%s/" PTX_WRAPPER_PATH, checkup->options->tree);
	if (!compiler) {
		tell(checkup, LIMITED, "device",
		     "no nvcc to wrap: put one on PATH, or set CUDA_HOME");
	} else if (!cache) {
		tell(checkup, LIMITED, "device",
		     "no folder to cache probed kernels in: set " PTX_CACHE_VARIABLE);
	} else if (access(wrapper, X_OK)) {
		tell(checkup, LIMITED, "device", "%s: %s", wrapper, strerror(errno));
	} else {
		tell(checkup, FINE, "device", "compiler %s, cache %s", compiler, cache);
		checkup->layers |= ATTACH_DEVICE;
	}
	free(cache);
	free(compiler);
}

static void check_nccl(struct checkup *checkup)
{
	struct nccl_ep_build build;

	FOR_EACH_PLACE(place, checkup)
	{
		if (!installation__find(&nccl_package, place, checkup->nccl) ||
		    nccl_ep_build__identify_nccl(&build, checkup->nccl) || !build.version[0])
			continue;
		tell(checkup, FINE, "NCCL", "%s, %s", build.version, checkup->nccl);
		fprintf(checkup->facts, "version.nccl=%s\n", build.version);
		return;
	}
	checkup->nccl[0] = '\0';
	tell(checkup, LIMITED, "NCCL", "not found");
}

static void check_framework(struct checkup *checkup)
{
	char version[64];

	for (const char *const *name = python_frameworks; *name; name++) {
		FOR_EACH_PLACE(place, checkup)
		{
			if (!python_package__version(place, *name, version, sizeof(version)))
				continue;
			tell(checkup, FINE, "framework", "%s %s", *name, version);
			fprintf(checkup->facts, "version.framework=%s %s\n", *name, version);
			return;
		}
	}
}

static void describe_design(struct checkup *checkup, const struct nccl_ep_build *build)
{
	unsigned layers = checkup->layers & ATTACH_API ? checkup->layers : 0;

	if (build->design != NCCL_EP_GROUP_EPOCH)
		layers &= ~(unsigned)ATTACH_DEVICE;
	tell(checkup, CONTINUED, "", "layers that will be active: %s", attach__layer_names(layers));
	if (build->design == NCCL_EP_HANDLE_PARITY) {
		tell(checkup, CONTINUED, "",
		     "its low-latency kernels are prebuilt: for device "
		     "events, rebuild it with 'eptrace nvcc'");
		tell(checkup, CONTINUED, "",
		     "each handle has a parity of its own, so calls on two "
		     "handles of a group can alias");
	} else if (build->design == NCCL_EP_UNKNOWN_DESIGN) {
		tell(checkup, CONTINUED, "",
		     "handles and call order will be recorded, but no banks or payload ranges");
	} else if (build->lacks_split_combine_sync) {
		tell(checkup, CONTINUED, "",
		     "its split combine can reduce before the data arrives (early-read)");
	}
}

static bool add_library(struct checkup *checkup, const char *place)
{
	char path[PATH_MAX];
	struct nccl_ep_build build;

	if (!installation__find(&nccl_ep_package, place, path))
		return false;
	for (size_t i = 0; i < checkup->library_count; i++) {
		if (!strcmp(path, checkup->libraries[i]))
			return true;
	}
	if (checkup->library_count == CHECKUP_MAX_LIBRARIES ||
	    nccl_ep_build__identify(&build, path))
		return false;
	memcpy(checkup->libraries[checkup->library_count++], path, sizeof(path));
	tell(checkup, build.design == NCCL_EP_UNKNOWN_DESIGN ? LIMITED : FINE, "NCCL EP",
	     "%s build, calls itself %s, %s", nccl_ep_build__name(&build),
	     build.version[0] ? build.version : "nothing", path);
	describe_design(checkup, &build);
	fprintf(checkup->facts, "library=nccl-ep\n%s%s",
		build.lacks_combine_fence ? "lacks.combine_fence=1\n" : "",
		build.lacks_split_combine_sync ? "lacks.split_combine_sync=1\n" : "");
	return true;
}

static void check_nccl_ep(struct checkup *checkup)
{
	char *const *named = checkup->options->libraries;

	for (size_t i = 0; named[i]; i++) {
		if (!add_library(checkup, named[i]))
			tell(checkup, BLOCKED, "NCCL EP", "%s: no libnccl_ep.so can be read there",
			     named[i]);
	}
	if (named[0])
		return;
	FOR_EACH_PLACE(place, checkup)
	{
		/* A file that is named for NCCL's sake is no copy of NCCL EP. */
		if (!strstr(place, "/libnccl.so"))
			add_library(checkup, place);
	}
	if (!checkup->library_count)
		tell(checkup, LIMITED, "NCCL EP",
		     "not found; give its path, or the job's Python with --python");
}

bool checkup__run(const struct checkup_options *options, FILE *out, FILE *facts)
{
	struct checkup checkup = { .options = options, .out = out, .facts = facts };
	const char *gin_type = ptx_jit__variable("NCCL_GIN_TYPE");

	checkup.places = installation__places(options->libraries, options->python);
	checkup.places_size = checkup.places ? strlen(checkup.places) : 0;
	for (size_t i = 0; i < checkup.places_size; i++) {
		if (checkup.places[i] == '\n')
			checkup.places[i] = '\0';
	}
	check_gpu(&checkup);
	check_nccl(&checkup);
	check_framework(&checkup);
	check_ring_dir(&checkup);
	check_shim(&checkup);
	check_cupti(&checkup);
	check_compiler(&checkup);
	check_nccl_ep(&checkup);
	if (gin_type)
		fprintf(facts, "env.NCCL_GIN_TYPE=%s\n", gin_type);
	free(checkup.places);
	return !checkup.blocked;
}
