#include "tracer/ptx/kit.h"

#include "tracer/ptx/jit.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void add_to_digest(struct ptx_kit *kit, const struct text_file *file)
{
	kit->digest = span__hash(file->text, kit->digest);
}

static int add_file(struct ptx_kit *kit, const char *path, bool has_sites, struct error_text *error)
{
	struct text_file file;

	if (has_sites)
		return site_files__read(&kit->sites, path, error);

	int result = text_file__read(&file, path, error);

	add_to_digest(kit, &file);
	free(file.bytes);
	return result;
}

static int add_folder(struct ptx_kit *kit, const char *folder, const char *pattern, bool has_sites,
		      struct error_text *error)
{
	struct dirent **entries;
	int count = scandir(folder, &entries, NULL, alphasort);
	int result = 0;

	if (count < 0 && errno == ENOENT && has_sites)
		return 0;
	if (count < 0)
		return error_text__set(error, "cannot read %s: %s", folder, strerror(errno));
	for (int i = 0; i < count; i++) {
		const char *name = entries[i]->d_name;

		if (result == 0 && span__matches(span__of(name), span__of(pattern)))
			result = add_file(kit, ptx_path__join(folder, name).text, has_sites, error);
		free(entries[i]);
	}
	free((void *)entries);
	return result;
}

int ptx_kit__load(struct ptx_kit *kit, const char *tree, struct error_text *error)
{
	const char *own_sites = ptx_jit__variable(PTX_SITES_VARIABLE);
	const char *own_probes = ptx_jit__variable(PTX_PROBES_VARIABLE);
	int result = 0;

	*kit = (struct ptx_kit){
		.probes_folder = ptx_path__join(tree, "share/eptrace/probes"),
		.include_folder = ptx_path__join(tree, "include"),
		.jitter = ptx_jit__variable(PTX_JITTER_VARIABLE),
		.digest = SPAN_HASH_START,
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
	/* `eptrace run` tells of an adapter that is wrong, which must not cost the others' probes.
	 */
	if (result == 0)
		(void)site_files__read_adapters(&kit->sites, tree, &(struct error_text){ 0 });
	for (size_t i = 0; i < kit->sites.text_count; i++)
		add_to_digest(kit, &kit->sites.texts[i]);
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
	*kit = (struct ptx_kit){ 0 };
}
