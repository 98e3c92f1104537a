#include "tracer/attach/shim/loader.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <string.h>

struct path_search {
	const char *part;
	size_t skip;
	char *path;
	size_t size;
};

static int copy_matching_path(struct dl_phdr_info *object, size_t info_size, void *context)
{
	struct path_search *search = context;

	(void)info_size;
	if (!strstr(object->dlpi_name, search->part) || search->skip--)
		return 0;
	snprintf(search->path, search->size, "%s", object->dlpi_name);
	return 1;
}

bool loader__find_path(const char *part, char *path, size_t size)
{
	return dl_iterate_phdr(copy_matching_path, &(struct path_search){ part, 0, path, size });
}

const char *loader__path_of(const void *address)
{
	Dl_info info;

	return dladdr(address, &info) && info.dli_fname ? info.dli_fname : "";
}

static bool is_in_shim(const void *address)
{
	static const char in_shim;

	return loader__path_of(address) == loader__path_of(&in_shim);
}

/* The library that has the symbol is left open, so that the address stays good. */
static void *find_in(const char *path, const char *name)
{
	void *library = *path ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;

	if (!library)
		return NULL;

	void *found = loader__dlsym(library, name);

	if (found && !is_in_shim(found))
		return found;
	dlclose(library);
	return NULL;
}

void *loader__find(const char *name)
{
	void *found = loader__dlsym(RTLD_NEXT, name);
	char path[PATH_MAX];

	if (found)
		find_in(loader__path_of(found), name);
	/* One object a walk, because dlopen() inside a walk takes the loader's locks out of order.
	 */
	for (size_t i = 0; !found; i++) {
		if (!dl_iterate_phdr(copy_matching_path,
				     &(struct path_search){ "", i, path, sizeof(path) }))
			break;
		found = find_in(path, name);
	}
	if (found)
		dlerror();
	return found;
}
