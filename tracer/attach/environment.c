#include "tracer/attach/environment.h"

#include "tracer/ptx/jit.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const char *const attach_variables[] = {
	"LD_PRELOAD",	       "LD_LIBRARY_PATH",
	"ASAN_OPTIONS",	       ATTACH_LAYERS_VARIABLE,
	PTX_COMPILER_VARIABLE, PTX_CACHE_VARIABLE,
	PTX_JITTER_VARIABLE,   "NCCL_EP_JIT_CACHE_DIR",
	"NCCL_EP_JIT_NVCC",    NULL,
};

/* Puts `item` at the front of a colon-separated variable, unless that holds `mark` already. */
static int prepend(const char *name, const char *item, const char *mark)
{
	const char *old = getenv(name);
	char *joined;

	if (!old || !*old)
		return setenv(name, item, 1) ? -errno : 0;
	if (strstr(old, mark))
		return 0;
	if (asprintf(&joined, "%s:%s", item, old) < 0)
		return -ENOMEM;

	int err = setenv(name, joined, 1) ? -errno : 0;

	free(joined);
	return err;
}

static int preload_shim(const char *tree)
{
	char folder[PATH_MAX];
	char path[PATH_MAX + sizeof(ATTACH_SHIM_NAME)];

	snprintf(folder, sizeof(folder), "%s/" ATTACH_SHIM_FOLDER, tree);
	snprintf(path, sizeof(path), "%s/" ATTACH_SHIM_NAME, folder);
	if (access(path, R_OK))
		return -errno;
	if (strpbrk(folder, ":;"))
		return -EINVAL;

	/* A program built with ASan refuses to start behind a preloaded library, unless told. */
	int err = prepend("ASAN_OPTIONS", "verify_asan_link_order=0", "verify_asan_link_order");

	/* LD_PRELOAD cannot hold a space, but the search path can. */
	if (!err && strchr(folder, ' ')) {
		err = prepend("LD_LIBRARY_PATH", folder, folder);
		strcpy(path, ATTACH_SHIM_NAME);
	}
	return err ? err : prepend("LD_PRELOAD", path, ATTACH_SHIM_NAME);
}

static int install_wrapper(const struct attach_options *options)
{
	char wrapper[PATH_MAX];

	snprintf(wrapper, sizeof(wrapper), "%s/" PTX_WRAPPER_PATH, options->tree);
	if (options->jitter && setenv(PTX_JITTER_VARIABLE, options->jitter, 1))
		return -errno;

	int err = ptx_jit__install(wrapper);

	/* With no compiler nothing is compiled, but a library may have been built with probes. */
	return err == -ENOENT ? 0 : err;
}

unsigned attach__set_environment(const struct attach_options *options)
{
	unsigned layers = options->layers;
	int err = layers ? preload_shim(options->tree) : 0;

	if (err) {
		fprintf(stderr, "eptrace: NCCL EP will not be traced: cannot preload %s/%s: %s\n",
			options->tree, ATTACH_SHIM_FOLDER "/" ATTACH_SHIM_NAME,
			err == -EINVAL ? "the path has a colon or semicolon" : strerror(-err));
		layers = 0;
	}
	err = layers & ATTACH_DEVICE ? install_wrapper(options) : 0;
	if (err) {
		fprintf(stderr, "eptrace: kernels will have no probes: cannot set up %s: %s\n",
			PTX_WRAPPER_PATH " and its cache", strerror(-err));
		layers &= ~(unsigned)ATTACH_DEVICE;
	}
	setenv(ATTACH_LAYERS_VARIABLE, attach__layer_names(layers), 1);
	return layers;
}
