/*
 * Gives probes to the sources that an adapter's `jit nvcc` lines name. A library that runs nvcc by
 * a path of its own cannot be told of another compiler. So this acts in nvcc's own process, before
 * that begins, and has the wrapper run it.
 */
#include "tracer/attach/layers.h"
#include "tracer/attach/shim/settings.h"
#include "tracer/ptx/jit.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool names_a_source(const struct site_files *adapters, char **argv)
{
	for (argv++; *argv; argv++) {
		if (site_files__names_jit(adapters, JIT_NVCC, *argv))
			return true;
	}
	return false;
}

/* If the wrapper cannot be run, nvcc goes on by itself. */
__attribute__((constructor)) static void compile_with_probes(int argc, char **argv)
{
	char wrapper[PATH_MAX];

	if (argc < 1 || strcmp(program_invocation_short_name, "nvcc") != 0 ||
	    !(settings__layers() & ATTACH_DEVICE) || getenv(PTX_UNASKED_VARIABLE) ||
	    !names_a_source(settings__adapters(), argv) || setenv(PTX_UNASKED_VARIABLE, "1", 1) ||
	    setenv(PTX_COMPILER_VARIABLE, argv[0], 1))
		return;
	settings__wrapper_path(wrapper, sizeof(wrapper));

	char *own_name = argv[0];

	argv[0] = wrapper;
	execv(wrapper, argv);
	argv[0] = own_name;
}
