#include "tracer/ptx/jit.h"

#include "base/file.h"

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

const char *ptx_jit__variable(const char *name)
{
	const char *value = getenv(name);

	return value && *value ? value : NULL;
}

static char *join(const char *folder, const char *name)
{
	char *path;

	return folder && asprintf(&path, "%s/%s", folder, name) >= 0 ? path : NULL;
}

/* Takes `path`, and gives it back if it is a program other than the wrapper or a link to it. */
static char *keep_if_compiler(char *path)
{
	char *target = path ? realpath(path, NULL) : NULL;
	struct stat status;
	bool usable = target && stat(target, &status) == 0 && S_ISREG(status.st_mode) &&
		      access(target, X_OK) == 0 &&
		      strcmp(basename(target), basename(PTX_WRAPPER_PATH)) != 0;

	free(target);
	if (usable)
		return path;
	free(path);
	return NULL;
}

static char *find_program(const char *name)
{
	if (!name)
		return NULL;
	if (strchr(name, '/'))
		return keep_if_compiler(strdup(name));

	const char *search_path = ptx_jit__variable("PATH");
	char *folders = search_path ? strdup(search_path) : NULL;
	char *found = NULL;

	for (char *rest = folders; rest && !found;)
		found = keep_if_compiler(join(strsep(&rest, ":"), name));
	free(folders);
	return found;
}

/* The order is the libraries' own, so that tracing does not change the compiler. */
char *ptx_jit__find_compiler(const struct site_files *adapters)
{
	static const char *const toolkits[] = { "CUDA_HOME", "CUDA_PATH" };
	char *found = find_program(ptx_jit__variable(PTX_COMPILER_VARIABLE));

	for (size_t i = 0; !found && i < adapters->jit_count; i++)
		found = find_program(ptx_jit__variable(adapters->jit[i].compiler));
	if (!found)
		found = find_program(ptx_jit__variable("NVCC"));
	for (size_t i = 0; !found && i < sizeof(toolkits) / sizeof(*toolkits); i++)
		found = keep_if_compiler(join(ptx_jit__variable(toolkits[i]), "bin/nvcc"));
	return found ? found : find_program("nvcc");
}

/* Takes `path`, and gives it back if that folder can be written to. */
static char *keep_if_writable(char *path)
{
	if (!path)
		return NULL;

	int err = file__make_folder(path, 0777, NULL, NULL);

	errno = -err;
	if (!err && access(path, W_OK | X_OK) == 0)
		return path;
	free(path);
	return NULL;
}

/* The job runs the code in this folder, so one that another user put there will not do. */
static char *private_temporary_folder(void)
{
	const char *temporary = ptx_jit__variable("TMPDIR");
	struct stat status;
	char *path;

	if (asprintf(&path, "%s/eptrace-cache-%u", temporary ? temporary : "/tmp", geteuid()) < 0)
		return NULL;
	(void)mkdir(path, 0700);
	if (lstat(path, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid())
		return keep_if_writable(path);
	free(path);
	errno = EACCES;
	return NULL;
}

char *ptx_jit__cache_folder(const struct site_files *adapters)
{
	const char *chosen = ptx_jit__variable(PTX_CACHE_VARIABLE);
	char *folder = chosen ? keep_if_writable(strdup(chosen)) : NULL;

	/* Each place has to be writable: a kernel that a library cannot cache, it cannot run. */
	for (size_t i = 0; !folder && i < adapters->jit_count; i++)
		folder = keep_if_writable(
			join(ptx_jit__variable(adapters->jit[i].cache), "eptrace"));
	if (!folder)
		folder = keep_if_writable(join(ptx_jit__variable("XDG_CACHE_HOME"), "eptrace"));
	if (!folder)
		folder = keep_if_writable(join(ptx_jit__variable("HOME"), ".cache/eptrace"));
	if (!folder)
		folder = private_temporary_folder();

	char *absolute = folder ? realpath(folder, NULL) : NULL;

	free(folder);
	return absolute;
}

static bool needs_no_quotes(const char *path)
{
	return !path[strcspn(path, " \t\n\"'`$&|;<>()*?[]{}~#!\\")];
}

/* A library that would fail on one of the paths is left to its own compiler. */
static bool set_variables(const struct jit_variables *jit, const char *wrapper, const char *cache,
			  const char *probes_folder)
{
	char *own = jit->own_folder ? keep_if_writable(join(cache, probes_folder)) : strdup(cache);
	bool is_usable =
		own && (!jit->unquoted || (needs_no_quotes(wrapper) && needs_no_quotes(own)));
	bool succeeded = !is_usable || (setenv(jit->cache, own, 1) == 0 &&
					setenv(jit->compiler, wrapper, 1) == 0);

	free(own);
	return succeeded;
}

int ptx_jit__install(const struct site_files *adapters, const char *wrapper,
		     const char *probes_folder)
{
	char *compiler = ptx_jit__find_compiler(adapters);

	if (!compiler)
		return -ENOENT;

	char *cache = access(wrapper, X_OK) == 0 ? ptx_jit__cache_folder(adapters) : NULL;
	bool installed = cache && setenv(PTX_COMPILER_VARIABLE, compiler, 1) == 0 &&
			 setenv(PTX_CACHE_VARIABLE, cache, 1) == 0;

	for (size_t i = 0; installed && i < adapters->jit_count; i++)
		installed = set_variables(&adapters->jit[i], wrapper, cache, probes_folder);

	int error = installed ? 0 : -errno;

	free(cache);
	free(compiler);
	return error;
}
