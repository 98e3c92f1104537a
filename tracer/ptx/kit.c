#include "tracer/ptx/kit.h"

#include "tracer/ptx/jit.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

static int add_file(struct ptx_kit *kit, const char *path, bool has_sites, struct ptx_error *error)
{
	struct ptx_file *file = APPEND(kit->files, kit->file_count);
	int result = file ? ptx_file__read(file, path, error) : -ENOMEM;

	if (result < 0)
		return result;
	kit->digest = (uint32_t)crc32_z(kit->digest, (const Bytef *)file->bytes,
					span__length(file->text));
	return has_sites ? site_files__parse(&kit->sites, path, file->text, error) : 0;
}

static int add_folder(struct ptx_kit *kit, const char *folder, const char *pattern, bool has_sites,
		      struct ptx_error *error)
{
	struct dirent **entries;
	int count = scandir(folder, &entries, NULL, alphasort);
	int result = 0;

	if (count < 0)
		return ptx_error__set(error, "cannot read %s: %s", folder, strerror(errno));
	for (int i = 0; i < count; i++) {
		const char *name = entries[i]->d_name;

		if (result == 0 && span__matches(span__of(name), span__of(pattern)))
			result = add_file(kit, ptx_path__join(folder, name).text, has_sites, error);
		free(entries[i]);
	}
	free((void *)entries);
	return result;
}

int ptx_kit__load(struct ptx_kit *kit, const char *tree, struct ptx_error *error)
{
	const char *own_sites = ptx_jit__variable(PTX_SITES_VARIABLE);
	const char *own_probes = ptx_jit__variable(PTX_PROBES_VARIABLE);
	int result = 0;

	*kit = (struct ptx_kit){
		.probes_folder = ptx_path__join(tree, "share/eptrace/probes"),
		.include_folder = ptx_path__join(tree, "include"),
		.jitter = ptx_jit__variable(PTX_JITTER_VARIABLE),
	};
	kit->probes = ptx_path__join(kit->probes_folder.text, "probes.cuh");
	if (own_probes) {
		(void)snprintf(kit->probes.text, sizeof(kit->probes.text), "%s", own_probes);
		result = add_file(kit, own_probes, false, error);
	}
	if (result == 0 && own_sites)
		result = add_file(kit, own_sites, true, error);
	if (result == 0)
		result = add_folder(kit, ptx_path__join(tree, "share/eptrace/sites").text,
				    "[!.]*.sites", true, error);
	if (result == 0)
		result = add_folder(kit, kit->probes_folder.text, "[!.]*h", false, error);
	if (result == 0)
		result = add_folder(kit, ptx_path__join(kit->include_folder.text, "eptrace").text,
				    "[!.]*.h", false, error);
	return result;
}

void ptx_kit__free(struct ptx_kit *kit)
{
	site_files__free(&kit->sites);
	for (size_t i = 0; i < kit->file_count; i++)
		free(kit->files[i].bytes);
	free(kit->files);
	*kit = (struct ptx_kit){ 0 };
}
