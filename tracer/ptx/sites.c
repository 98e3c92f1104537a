#include "tracer/ptx/sites.h"

#include <errno.h>
#include <stdlib.h>

enum { MAX_BLOCK_LINES = 256 };

const char *const site_kind_names[SITE_KIND_COUNT] = {
	[SITE_CLEANED] = "cleaned", [SITE_SYNCED] = "synced",
	[SITE_SENT] = "sent",	    [SITE_NETWORK_SENT] = "network-sent",
	[SITE_GOT] = "got",	    [SITE_NETWORK_GOT] = "network-got",
	[SITE_POLLED] = "polled",   [SITE_ARRIVE] = "arrive",
	[SITE_PASS] = "pass",	    [SITE_READ] = "read",
	[SITE_TIMEOUT] = "timeout", [SITE_MASK] = "mask",
	[SITE_END] = "end",
};

/* The functions that read a line return what is wrong with it, or NULL. */
static const char *const no_memory = "out of memory";

static const char *add_site(struct site_block *block, struct site site)
{
	struct site *added = APPEND(block->sites, block->site_count);

	if (!added)
		return no_memory;
	*added = site;
	return block->site_count > MAX_BLOCK_LINES ? "more than 256 sites in one block" : NULL;
}

static const char *add_value(struct site_block *block, struct site_value value)
{
	struct site_value *added = APPEND(block->values, block->value_count);

	if (!added)
		return no_memory;
	*added = value;
	return block->value_count > MAX_BLOCK_LINES ? "more than 256 values in one block" : NULL;
}

static const char *read_header(struct site_files *files, bool is_kernel, struct span rest)
{
	struct site_block *block = APPEND(files->blocks, files->block_count);

	if (!block)
		return no_memory;
	block->is_kernel = is_kernel;
	if (is_kernel) {
		struct span op = span__take_word(&rest);

		block->is_combine = span__is(op, "combine");
		if (!block->is_combine && !span__is(op, "dispatch"))
			return "a kernel is either a dispatch or a combine";
	}
	block->name = span__take_word(&rest);
	return span__length(block->name) && !span__length(rest) ? NULL : "expected one name";
}

static const char *read_site(struct site_block *block, struct span rest)
{
	struct span kind = span__take_word(&rest);
	struct site site = { 0 };

	while (site.kind < SITE_KIND_COUNT && !span__is(kind, site_kind_names[site.kind]))
		site.kind++;
	if (site.kind == SITE_KIND_COUNT)
		return "unknown kind of site";
	site.opcode = span__take_word(&rest);
	site.path = span__take_word(&rest);

	struct span then = span__take_word(&rest);

	site.then = span__take_word(&rest);
	if (!span__length(site.path) || span__length(rest) ||
	    !span__is(then, span__length(site.then) ? "then" : ""))
		return "expected: site KIND OPCODE PATH [then OPCODE]";
	return add_site(block, site);
}

static const char *read_value(struct site_block *block, struct span rest)
{
	struct span name = span__trim(span__take_until(&rest, '='));
	struct site_value value = { name, span__trim(rest) };

	if (!span__length(value.name) || !span__length(value.expression))
		return "expected: let NAME = EXPRESSION";
	return add_value(block, value);
}

static const char *copy_common(struct site_block *block, const struct site_block *common)
{
	const char *problem = NULL;

	block->first_thread_only |= common->first_thread_only;
	for (size_t i = 0; !problem && i < common->value_count; i++)
		problem = add_value(block, common->values[i]);
	for (size_t i = 0; !problem && i < common->site_count; i++)
		problem = add_site(block, common->sites[i]);
	return problem;
}

static const char *read_line(struct site_files *files, size_t first_block, struct span rest)
{
	struct span keyword = span__take_word(&rest);

	if (!span__length(keyword))
		return NULL;
	if (span__is(keyword, "kernel") || span__is(keyword, "common"))
		return read_header(files, span__is(keyword, "kernel"), rest);
	if (files->block_count == first_block)
		return "expected `kernel` or `common`";

	struct site_block *block = &files->blocks[files->block_count - 1];

	if (span__is(keyword, "site"))
		return read_site(block, rest);
	if (span__is(keyword, "let"))
		return read_value(block, rest);
	if (span__is(keyword, "use")) {
		for (struct site_block *other = &files->blocks[first_block]; other < block; other++)
			if (!other->is_kernel && span__equals(other->name, rest))
				return copy_common(block, other);
		return "no common block of that name comes before";
	}
	if (span__is(keyword, "arguments")) {
		block->argument_bytes = span__take_number(&rest);
		return block->argument_bytes && !span__length(rest) ? NULL : "expected a size";
	}
	if (span__is(keyword, "first-thread-only") && !span__length(rest)) {
		block->first_thread_only = true;
		return NULL;
	}
	return "unknown keyword";
}

int site_files__parse(struct site_files *files, const char *name, struct span text,
		      struct ptx_error *error)
{
	size_t first_block = files->block_count;

	if (span__starts_with(text, "\xef\xbb\xbf"))
		text.start += 3;
	for (size_t number = 1; span__length(text); number++) {
		struct span line = span__take_until(&text, '\n');
		const char *problem = read_line(files, first_block, span__take_until(&line, '#'));

		if (problem)
			return ptx_error__set(error, "%s:%zu: %s", name, number, problem);
	}
	return 0;
}

void site_files__free(struct site_files *files)
{
	for (size_t i = 0; i < files->block_count; i++) {
		free(files->blocks[i].sites);
		free(files->blocks[i].values);
	}
	free(files->blocks);
	*files = (struct site_files){ 0 };
}

bool site_block__defines(const struct site_block *block, const char *name)
{
	for (size_t i = 0; i < block->value_count; i++)
		if (span__is(block->values[i].name, name))
			return true;
	return false;
}

bool site_block__has(const struct site_block *block, enum site_kind kind)
{
	for (size_t i = 0; i < block->site_count; i++)
		if (block->sites[i].kind == kind)
			return true;
	return false;
}
