#include "tracer/supervisor/folder.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

int folder__join(char path[PATH_MAX], const char *folder, const char *name)
{
	size_t length = strlen(folder);
	const char *slash = length && folder[length - 1] != '/' ? "/" : "";

	return snprintf(path, PATH_MAX, "%s%s%s", folder, slash, name) < PATH_MAX ? 0
										  : -ENAMETOOLONG;
}

int folder__make_absolute(char absolute[PATH_MAX], const char *path)
{
	char here[PATH_MAX] = "";

	if (path[0] != '/' && !getcwd(here, sizeof(here)))
		return -errno;
	return folder__join(absolute, here, path);
}

int folder__create(const char *path)
{
	char parent[PATH_MAX];
	struct stat status;
	int err = folder__join(parent, path, "");

	if (err)
		return err;
	for (char *slash = strchr(parent, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		if (*parent && mkdir(parent, 0777) != 0 && errno != EEXIST)
			err = -errno;
		*slash = '/';
	}
	if (stat(path, &status) != 0)
		return err ? err : -errno;
	return S_ISDIR(status.st_mode) ? 0 : -ENOTDIR;
}
