#include "repro/rank/nccl_ep_api.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct package {
	const char *file;
	const char *variable;
	const char *home_variable; /* where NCCL EP's compiler looks for the package's headers */
	const char *wheel_folder;  /* below site-packages */
};

static const struct package nccl = { "libnccl.so.2", "EPTRACE_NCCL", "NCCL_HOME", "nvidia/nccl" };
static const struct package nccl_ep = { "libnccl_ep.so", "EPTRACE_NCCL_EP", "NCCL_EP_HOME",
					"nccl/ep" };

static bool is_file(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

static bool find_in(const char *place, const struct package *package, char path[PATH_MAX])
{
	static const char *const folders[] = { ".", "lib", "lib64", "lib/cu13" };
	const char *const homes[] = { ".", package->wheel_folder };
	char candidate[PATH_MAX];

	for (size_t home = 0; place && home < 2; home++) {
		for (size_t folder = 0; folder < sizeof(folders) / sizeof(*folders); folder++) {
			snprintf(candidate, sizeof(candidate), "%s/%s/%s/%s", place, homes[home],
				 folders[folder], package->file);
			if (is_file(candidate) && realpath(candidate, path))
				return true;
		}
	}
	return false;
}

/* As the Python bindings do: the home is the nearest folder above the library with headers. */
static void set_home(const struct package *package, char *path)
{
	char headers[PATH_MAX + sizeof("/include")];

	for (int level = 0; level < 3 && strrchr(path, '/'); level++) {
		*strrchr(path, '/') = '\0';
		snprintf(headers, sizeof(headers), "%s/include", path);
		if (access(headers, F_OK) == 0) {
			setenv(package->home_variable, path, false);
			return;
		}
	}
}

static int load_package(const struct package *package, struct refusal *failure)
{
	const char *place = getenv(package->variable);
	char path[PATH_MAX];
	bool found;

	if (place && *place) {
		found = is_file(place) ? realpath(place, path) != NULL
				       : find_in(place, package, path);
		if (!found)
			return refusal__set(failure, "%s: there is no %s at %s", package->variable,
					    package->file, place);
	} else {
		/* One site-packages folder holds both wheels. */
		found = find_in(getenv(nccl_ep.variable), package, path);
	}
	if (!dlopen(found ? path : package->file, RTLD_NOW | RTLD_GLOBAL))
		return refusal__set(failure, "%s; set %s to where it is installed", dlerror(),
				    package->variable);
	if (found)
		set_home(package, path);
	return 0;
}

int nccl_ep_api__load(struct nccl_ep_api *api, struct refusal *failure)
{
	const char *missing = NULL;

	if (load_package(&nccl, failure) || load_package(&nccl_ep, failure))
		return -ENOENT;
		/* Not by the library's own handle, which would go past a preloaded shim. */
#define LOAD(name, parameters)                  \
	api->name = dlsym(RTLD_DEFAULT, #name); \
	missing = api->name ? missing : #name;
	NCCL_FUNCTIONS(LOAD)
	NCCL_EP_FUNCTIONS(LOAD)
	LOAD(ncclCommQueryProperties, )
	LOAD(ncclGetErrorString, )
#undef LOAD
	api->eptrace_shim__event = dlsym(RTLD_DEFAULT, "eptrace_shim__event");
	return missing ? refusal__set(failure, "this NCCL or NCCL EP has no %s", missing) : 0;
}
