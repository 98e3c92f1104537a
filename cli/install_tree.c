#include "cli/install_tree.h"

#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *install_tree__path(const char *relative)
{
	char *program = realpath("/proc/self/exe", NULL);
	char *path = NULL;

	if (!program)
		return NULL;

	/* Programs lie in ROOT/bin, their helpers in ROOT/libexec/eptrace. */
	char *folder = dirname(program);
	char *last_slash = strrchr(folder, '/');

	if (last_slash && strcmp(last_slash, "/eptrace") == 0)
		folder = dirname(folder);
	if (asprintf(&path, "%s/%s", dirname(folder), relative) < 0)
		path = NULL;
	free(program);
	return path;
}
