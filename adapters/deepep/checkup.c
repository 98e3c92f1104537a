#include "adapters/deepep/checkup.h"

#include "base/array.h"
#include "tracer/adapter/blocks.h"
#include "tracer/attach/layers.h"
#include "tracer/attach/python_package.h"

#include <ctype.h>
#include <dirent.h>
#include <fnmatch.h>
#include <stdlib.h>

#define NAMESPACE "_ZN7deep_ep"
#define FATBIN_MAGIC "\x50\xed\x55\xba\x01"

/* V2 is compiled at run time, so the extension has only the text that it hands to the compiler. */
#define V2_TEXT "dispatch_impl<{}"
#define V25_TEXT "deep_ep::ep::"

/* In rising order of what the user has to be told. */
enum decoding { ABSENT, DECODED, UNTESTED, UNKNOWN };

static const struct {
	const char *name;
	const char *mangled;
} families[] = {
	{ "low latency", "12internode_ll" },
	{ "intranode", "9intranode" },
	{ "internode", "9internode" },
};

struct extension {
	enum decoding v1[LENGTH_OF(families)];
	struct span build;   /* these two are facts of the adapter's blocks */
	struct span untimed; /* the kernels that wait for ever */
	bool has_v1;
	bool has_v2;
	bool is_v25;
	char package[96]; /* name and version, or empty */
	bool is_sglang_wheel;
};

static struct span fact_of(const struct site_block *block, const char *key)
{
	for (size_t i = 0; i < block->fact_count; i++) {
		if (span__is(block->facts[i].key, key))
			return block->facts[i].text;
	}
	return span__of("");
}

/* A name spells out its arguments' types, so the first block that matches it also fits it. */
static const struct site_block *block_of(const struct site_files *adapters, struct span kernel)
{
	for (size_t i = 0; i < adapters->block_count; i++) {
		const struct site_block *block = &adapters->blocks[i];

		if (block->is_kernel && span__matches(kernel, block->name))
			return block;
	}
	return NULL;
}

static enum decoding decoding_of(const struct site_block *block)
{
	if (block->argument_bytes == SITE_UNKNOWN_ARGUMENTS)
		return UNKNOWN;
	return span__is(fact_of(block, "decoding"), "untested") ? UNTESTED : DECODED;
}

static void add_kernel(struct extension *extension, const struct site_block *block,
		       struct span name)
{
	struct span build = fact_of(block, "build");
	struct span untimed = fact_of(block, "no_timeout");

	for (size_t i = 0; i < LENGTH_OF(families); i++) {
		if (!span__find(name, families[i].mangled))
			continue;
		extension->has_v1 = true;
		if (decoding_of(block) > extension->v1[i])
			extension->v1[i] = decoding_of(block);
	}
	if (span__length(build))
		extension->build = build;
	/* A dispatch's fact covers its combines too. */
	if (span__length(untimed) && (!block->is_combine || !span__length(extension->untimed)))
		extension->untimed = untimed;
}

/*
 * The host code registers each kernel by its name. The GPU's code comes after it and is left out:
 * it is compressed, so a name there may be cut short and look like another build's.
 */
static void scan(struct extension *extension, struct span file, const struct site_files *adapters)
{
	struct span rest = { file.start, span__find(file, FATBIN_MAGIC) ?: file.end };

	extension->has_v2 = span__find(rest, V2_TEXT);
	extension->is_v25 = extension->has_v2 && span__find(rest, V25_TEXT);
	while ((rest.start = span__find(rest, NAMESPACE))) {
		struct span name = { rest.start, rest.start };

		while (name.end < rest.end &&
		       (isalnum((unsigned char)*name.end) || *name.end == '_'))
			name.end++;
		rest.start = name.end;
		if (name.start == file.start || name.start[-1] || name.end == rest.end || *name.end)
			continue;

		const struct site_block *block = block_of(adapters, name);

		if (block)
			add_kernel(extension, block, name);
	}
}

/* The extension lies in site-packages, or in a package there. */
static void find_package(struct extension *extension, const char *path)
{
	const char *const names[] = { extension->is_v25 ? "sgl_deep_ep_v25" : "sgl_deep_ep",
				      "deep_ep" };
	const char *file = basename(path);
	char site[PATH_MAX];
	char version[64];

	snprintf(site, sizeof(site), "%.*s%s", (int)(file - path), path, *file == '_' ? ".." : "");
	for (size_t i = 0; i < LENGTH_OF(names); i++) {
		if (!python_package__version(site, names[i], version, sizeof(version)))
			continue;
		snprintf(extension->package, sizeof(extension->package), "%s %s, ", names[i],
			 version);
		extension->is_sglang_wheel = i == 0;
		return;
	}
}

static void tell_decoding(struct checkup *checkup, const char *family, enum decoding decoding,
			  const char *remark)
{
	static const char *const texts[] = {
		[ABSENT] = "none of its kernels is known, so launches only",
		[DECODED] = "arguments decoded",
		[UNTESTED] = "arguments decoded, but untested",
		[UNKNOWN] = "arguments unknown, so launches only",
	};

	checkup__tell(checkup, CONTINUED, "", "%s: %s%s", family, texts[decoding], remark);
}

/* The constant is compiled into the kernels, so only the package's name tells which it is. */
static void describe_v1(struct checkup *checkup, const struct extension *extension)
{
	for (size_t i = 0; i < LENGTH_OF(families); i++)
		tell_decoding(checkup, families[i].name, extension->v1[i], "");
	checkup__tell(checkup, CONTINUED, "", "V1's timeout: %s",
		      extension->is_sglang_wheel
			      ? "about 1,000 s, as in all of SGLang's wheels"
			      : "set when it was built; about 100 s upstream, 1,000 s for SGLang");
	if (span__length(extension->untimed))
		checkup__tell(checkup, CONTINUED, "", "no timeout in %.*s: a wait there never ends",
			      SPAN(extension->untimed));
}

static void describe_v2(struct checkup *checkup, const struct extension *extension)
{
	enum decoding probed = ABSENT;
	enum decoding unprobed = ABSENT;

	for (size_t i = 0; i < checkup->adapters->block_count; i++) {
		const struct site_block *block = &checkup->adapters->blocks[i];

		if (block->is_kernel && span__is(block->library, "deepep") &&
		    span__is(fact_of(block, "build"), "v2"))
			*(block->site_count ? &probed : &unprobed) = decoding_of(block);
	}
	if (extension->is_v25) {
		tell_decoding(checkup, "2.5 is not decoded", UNKNOWN, "");
	} else {
		tell_decoding(checkup, "V2 over NVLink", probed,
			      probed && checkup->layers & ATTACH_DEVICE ? ", with device probes"
									: "");
		tell_decoding(checkup, "V2 over a network", unprobed, "");
		checkup__tell(
			checkup, CONTINUED, "",
			"V2 is compiled at run time, and only then compared with the adapter");
	}
	checkup__tell(checkup, CONTINUED, "",
		      "V2's timeout: the buffer's num_gpu_timeout_secs, 100 s by default");
}

static void describe(struct checkup *checkup, const struct extension *extension, const char *path)
{
	struct span build = extension->build;
	bool is_known = !extension->is_v25 && (extension->has_v1 || extension->has_v2);

	for (size_t i = 0; extension->has_v1 && i < LENGTH_OF(families); i++)
		is_known &= extension->v1[i] != UNKNOWN;
	if (!span__length(build))
		build = span__of(extension->is_v25 ? "2.5" : "unknown");
	checkup__tell(checkup, is_known ? FINE : LIMITED, "DeepEP", "%.*s build, %s%s", SPAN(build),
		      extension->package, path);
	if (extension->has_v1)
		describe_v1(checkup, extension);
	if (extension->has_v2)
		describe_v2(checkup, extension);
	if (!extension->has_v1 && !extension->has_v2)
		tell_decoding(checkup, "V1 and V2", ABSENT, "");
}

/* Every package calls its extension _C, so the folder has to be DeepEP's. */
static bool check_file(struct checkup *checkup, const char *candidate)
{
	struct extension extension = { 0 };
	char path[PATH_MAX];
	struct span file;

	if (!realpath(candidate, path) ||
	    fnmatch("*/@(deep_ep_cpp|deep_ep?(_v25)/_C)?(.*([!/])).so", path, FNM_EXTMATCH) != 0 ||
	    installation__map(path, &file))
		return false;
	if (checkup__is_new(checkup, path)) {
		scan(&extension, file, checkup->adapters);
		find_package(&extension, path);
		describe(checkup, &extension, path);
	}
	installation__unmap(file);
	return true;
}

static bool check_folder(struct checkup *checkup, const char *place, const char *package)
{
	char path[PATH_MAX];
	bool found = false;

	snprintf(path, sizeof(path), "%s/%s", place, package);

	DIR *folder = opendir(path);

	if (!folder)
		return false;
	for (struct dirent *entry; (entry = readdir(folder));) {
		if (fnmatch("@(deep_ep_cpp|_C)*.so", entry->d_name, FNM_EXTMATCH) != 0)
			continue;
		snprintf(path, sizeof(path), "%s/%s/%s", place, package, entry->d_name);
		found |= check_file(checkup, path);
	}
	closedir(folder);
	return found;
}

bool deepep__check(struct checkup *checkup, const char *place)
{
	static const char *const packages[] = { ".", "deep_ep", "deep_ep_v25" };
	bool found = check_file(checkup, place);

	for (size_t i = 0; *place && i < LENGTH_OF(packages); i++)
		found |= check_folder(checkup, place, packages[i]);
	return found;
}
