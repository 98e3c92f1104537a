#include "tracer/adapter/blocks.h"

#include "base/array.h"
#include "base/install_tree.h"
#include "tracer/adapter/formulas.h"

#include <eptrace/format.h>

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_BLOCK_LINES = 256 };

const char *const site_kind_names[SITE_KIND_COUNT] = {
	[SITE_CLEANED] = "cleaned",
	[SITE_SYNCED] = "synced",
	[SITE_SENT] = "sent",
	[SITE_NETWORK_SENT] = "network-sent",
	[SITE_GOT] = "got",
	[SITE_NETWORK_GOT] = "network-got",
	[SITE_GOT_NONZERO] = "got-nonzero",
	[SITE_POLLED] = "polled",
	[SITE_ARRIVE] = "arrive",
	[SITE_PASS] = "pass",
	[SITE_READ] = "read",
	[SITE_TIMEOUT] = "timeout",
	[SITE_MASK] = "mask",
	[SITE_END] = "end",
	[SITE_WAIT] = "wait",
};

/* The functions that read a line return what is wrong with it, or NULL. */
static const char *const no_memory = "out of memory";

static const char *add_site(struct site_block *block, struct site site)
{
	struct site *added = APPEND(block->sites, block->site_count);

	if (!added)
		return no_memory;
	*added = site;
	for (size_t i = 0; site_block__has(block, SITE_WAIT) && i < block->site_count; i++) {
		if (block->sites[i].kind != SITE_WAIT && block->sites[i].kind != SITE_SENT)
			return "`wait` sites go with no others but `sent`";
	}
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
		block->is_clean = span__is(op, "clean");
		if (!block->is_combine && !block->is_clean && !span__is(op, "dispatch"))
			return "a kernel is either a dispatch or a combine, or a clean";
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

static bool is_shape_name(struct span name)
{
	static const char *const names[] = { "hidden",	"topk",	    "dtype",	   "max_tokens",
					     "experts", "channels", "queue_tokens" };

	for (size_t i = 0; i < LENGTH_OF(names); i++) {
		if (span__is(name, names[i]))
			return true;
	}
	return false;
}

static const char *read_value(struct site_block *block, struct span keyword, struct span rest)
{
	struct span name = span__trim(span__take_until(&rest, '='));
	struct site_value value = { name, span__trim(rest), span__is(keyword, "config"),
				    span__is(keyword, "shape") };

	if (!span__length(value.name) || !span__length(value.expression))
		return "expected: let NAME = EXPRESSION";
	if (value.is_shape && !is_shape_name(name))
		return "expected: shape hidden|topk|dtype|max_tokens|experts|channels|queue_tokens";
	return add_value(block, value);
}

static const char *read_discipline(struct span rest, uint8_t *discipline, bool *at_least)
{
	static const char *const disciplines[EPTRACE_SLOTS_END] = {
		[EPTRACE_SLOTS_CLEANED] = "cleaned",
		[EPTRACE_SLOTS_TAGGED] = "tagged",
		[EPTRACE_SLOTS_COUNTER] = "counter",
		[EPTRACE_SLOTS_SUM] = "sum",
		[EPTRACE_SLOTS_READER_RESET] = "reader-reset",
		[EPTRACE_SLOTS_OTHER] = "other",
		[EPTRACE_SLOTS_BALANCE] = "balance",
		[EPTRACE_SLOTS_ENTERED] = "entered",
		[EPTRACE_SLOTS_MASK] = "mask",
	};
	struct span word = span__take_word(&rest);

	*at_least = span__is(rest, "at-least");
	for (unsigned i = EPTRACE_SLOTS_CLEANED; i < EPTRACE_SLOTS_END; i++) {
		if (span__is(word, disciplines[i]) && (*at_least || !span__length(rest))) {
			*discipline = (uint8_t)i;
			return NULL;
		}
	}
	return "expected: signals cleaned|tagged|counter|sum|reader-reset|balance|entered|mask|"
	       "other [at-least]";
}

static const char *add_signals(struct site_block *block, struct site_signals signals)
{
	if (block->more_signal_count == SITE_MAX_MORE_SIGNALS)
		return "more than 4 `more-signals` in one block";
	block->more_signals[block->more_signal_count++] = signals;
	return NULL;
}

static const char *read_more_signals(struct site_block *block, struct span rest)
{
	struct site_signals signals = { .prefix = span__take_word(&rest) };

	return read_discipline(rest, &signals.discipline, &signals.at_least)
		       ?: add_signals(block, signals);
}

static const char *add_fact(struct site_block *block, struct site_fact fact)
{
	if (block->fact_count == SITE_MAX_FACTS)
		return "more than 8 facts in one block";
	block->facts[block->fact_count++] = fact;
	return span__length(fact.text) ? NULL : "expected: fact KEY TEXT";
}

static const char *read_arguments(struct site_block *block, struct span rest)
{
	if (span__is(rest, "unknown")) {
		block->argument_bytes = SITE_UNKNOWN_ARGUMENTS;
		return NULL;
	}
	block->argument_bytes = span__take_number(&rest);
	return block->argument_bytes && !span__length(rest) ? NULL : "expected a size";
}

static bool take_variable(struct span *rest, char *name, size_t size)
{
	int length = snprintf(name, size, "%.*s", SPAN(*rest));
	struct span word = span__take_word(rest);

	if (length <= 0 || span__length(word) >= size)
		return false;
	name[span__length(word)] = '\0';
	return !strchr(name, '=');
}

static bool take_option(struct span *rest, const char *option)
{
	struct span after = *rest;
	bool is_there = span__is(span__take_word(&after), option);

	*rest = is_there ? after : *rest;
	return is_there;
}

static const char *read_jit_target(struct site_files *files, enum jit_program program,
				   struct span rest)
{
	struct jit_target *target = APPEND(files->jit_targets, files->jit_target_count);

	if (!target)
		return no_memory;
	*target = (struct jit_target){ program, span__take_word(&rest) };
	if (span__length(target->pattern) && !span__length(rest))
		return NULL;
	return program == JIT_NINJA ? "expected: jit ninja MODULE" : "expected: jit nvcc SOURCE";
}

static const char *read_jit(struct site_files *files, struct span rest)
{
	if (take_option(&rest, "ninja"))
		return read_jit_target(files, JIT_NINJA, rest);
	if (take_option(&rest, "nvcc"))
		return read_jit_target(files, JIT_NVCC, rest);

	struct jit_variables *jit = APPEND(files->jit, files->jit_count);

	if (!jit)
		return no_memory;

	bool has_both = take_variable(&rest, jit->compiler, sizeof(jit->compiler)) &&
			take_variable(&rest, jit->cache, sizeof(jit->cache));

	jit->own_folder = take_option(&rest, "own-folder");
	jit->unquoted = take_option(&rest, "unquoted");
	if (!has_both || span__length(rest))
		return "expected: jit COMPILER_VARIABLE CACHE_VARIABLE [own-folder] [unquoted]";
	return NULL;
}

static const char *read_fields(struct site_block *block, struct span rest)
{
	block->fields = span__take_word(&rest);
	block->fields_are_base = take_option(&rest, "base");
	return span__length(block->fields) && !span__length(rest)
		       ? NULL
		       : "expected: fields STRUCT [base]";
}

static const char *read_inlines(struct site_block *block, struct span rest)
{
	block->inlines = span__take_word(&rest);
	return span__length(block->inlines) && !span__length(rest) ? NULL
								   : "expected: inlines PATH";
}

static bool *flag_named(struct site_block *block, struct span keyword)
{
	return span__is(keyword, "first-thread-only")  ? &block->first_thread_only
	       : span__is(keyword, "first-block-only") ? &block->first_block_only
	       : span__is(keyword, "first-warp-only")  ? &block->first_warp_only
	       : span__is(keyword, "peer-by-address")  ? &block->peer_by_address
	       : span__is(keyword, "start-suffices")   ? &block->start_suffices
						       : NULL;
}

static const char *copy_common(struct site_block *block, const struct site_block *common)
{
	const char *problem = NULL;

	block->first_thread_only |= common->first_thread_only;
	block->first_block_only |= common->first_block_only;
	block->first_warp_only |= common->first_warp_only;
	block->peer_by_address |= common->peer_by_address;
	block->start_suffices |= common->start_suffices;
	if (span__length(common->fields)) {
		block->fields = common->fields;
		block->fields_are_base = common->fields_are_base;
	}
	if (common->discipline) {
		block->discipline = common->discipline;
		block->at_least = common->at_least;
	}
	for (size_t i = 0; !problem && i < common->value_count; i++)
		problem = add_value(block, common->values[i]);
	for (size_t i = 0; !problem && i < common->site_count; i++)
		problem = add_site(block, common->sites[i]);
	for (size_t i = 0; !problem && i < common->more_signal_count; i++)
		problem = add_signals(block, common->more_signals[i]);
	for (size_t i = 0; !problem && i < common->fact_count; i++)
		problem = add_fact(block, common->facts[i]);
	return problem;
}

static const char *read_line(struct site_files *files, size_t first_block, struct span rest)
{
	struct span keyword = span__take_word(&rest);

	if (!span__length(keyword))
		return NULL;
	if (span__is(keyword, "kernel") || span__is(keyword, "common"))
		return read_header(files, span__is(keyword, "kernel"), rest);
	if (span__is(keyword, "jit"))
		return read_jit(files, rest);
	if (files->block_count == first_block)
		return "expected `kernel` or `common`";

	struct site_block *block = &files->blocks[files->block_count - 1];

	if (span__is(keyword, "site"))
		return read_site(block, rest);
	if (span__is(keyword, "let") || span__is(keyword, "config") || span__is(keyword, "shape"))
		return read_value(block, keyword, rest);
	if (span__is(keyword, "signals"))
		return read_discipline(rest, &block->discipline, &block->at_least);
	if (span__is(keyword, "more-signals"))
		return read_more_signals(block, rest);
	if (span__is(keyword, "fact")) {
		struct span key = span__take_word(&rest);

		return add_fact(block, (struct site_fact){ key, rest });
	}
	if (span__is(keyword, "use")) {
		for (struct site_block *other = &files->blocks[first_block]; other < block; other++)
			if (!other->is_kernel && span__equals(other->name, rest))
				return copy_common(block, other);
		return "no common block of that name comes before";
	}
	if (span__is(keyword, "arguments"))
		return read_arguments(block, rest);
	if (span__is(keyword, "fields"))
		return read_fields(block, rest);
	if (span__is(keyword, "inlines"))
		return read_inlines(block, rest);

	bool *flag = flag_named(block, keyword);

	if (!flag || span__length(rest))
		return "unknown keyword";
	*flag = true;
	return NULL;
}

/* Without probes, only the host reads a kernel's values, and no compiler would find a mistake. */
static const struct site_value *find_wrong_value(const struct site_block *block)
{
	bool is_read = block->is_kernel && (block->discipline || block->is_clean);
	struct formulas *formulas = is_read && !block->site_count ? formulas__compile(block) : NULL;
	const struct site_value *wrong = NULL;

	for (size_t i = 0; formulas && !wrong && i < block->value_count; i++)
		wrong = formulas__knows(formulas, (int)i) ? NULL : &block->values[i];
	formulas__free(formulas);
	return wrong;
}

static void drop_blocks_from(struct site_files *files, size_t first)
{
	while (files->block_count > first) {
		struct site_block *block = &files->blocks[--files->block_count];

		free(block->sites);
		free(block->values);
	}
}

int site_files__parse(struct site_files *files, const char *name, struct span text,
		      struct error_text *error)
{
	struct span file_name = span__of(basename(name));
	struct span library = span__take_until(&file_name, '.');
	size_t first_block = files->block_count;
	size_t first_jit = files->jit_count;
	size_t first_target = files->jit_target_count;

	if (span__starts_with(text, "\xef\xbb\xbf"))
		text.start += 3;

	const char *problem = NULL;
	const char *place = text.start;

	for (struct span rest = text; !problem && span__length(rest);) {
		struct span line = span__take_until(&rest, '\n');

		place = line.start;
		problem = read_line(files, first_block, span__take_until(&line, '#'));
	}
	for (size_t i = first_block; !problem && i < files->block_count; i++) {
		const struct site_value *wrong = find_wrong_value(&files->blocks[i]);

		files->blocks[i].library = library;
		if (wrong) {
			problem = "expected an integer expression of arguments and earlier values";
			place = wrong->name.start;
		}
	}
	if (!problem)
		return 0;

	size_t number = 1;

	for (const char *letter = text.start; letter < place; letter++)
		number += *letter == '\n';
	drop_blocks_from(files, first_block);
	files->jit_count = first_jit;
	files->jit_target_count = first_target;
	return error_text__set(error, "%s:%zu: %s", name, number, problem);
}

int site_files__read(struct site_files *files, const char *path, struct error_text *error)
{
	struct text_file *name = APPEND(files->texts, files->text_count);
	const char *kept_path = name ? name->bytes = strdup(path) : NULL;
	struct text_file *file = kept_path ? APPEND(files->texts, files->text_count) : NULL;

	if (!file)
		return error_text__set(error, "%s: %s", path, no_memory);

	int err = text_file__read(file, path, error);

	return err ? err : site_files__parse(files, kept_path, file->text, error);
}

int site_files__read_adapters(struct site_files *files, const char *tree, struct error_text *error)
{
	struct error_text later_error;
	glob_t found;
	int result = 0;

	install_tree__adapter_files_in(tree, ".adapter", &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		int err = site_files__read(files, found.gl_pathv[i], result ? &later_error : error);

		result = result ? result : err;
	}
	globfree(&found);
	return result;
}

void site_files__free(struct site_files *files)
{
	drop_blocks_from(files, 0);
	for (size_t i = 0; i < files->text_count; i++)
		free(files->texts[i].bytes);
	free(files->texts);
	free(files->blocks);
	free(files->jit);
	free(files->jit_targets);
	*files = (struct site_files){ 0 };
}

const struct site_block *site_files__find(const struct site_files *files, struct span kernel,
					  size_t argument_bytes)
{
	const struct site_block *named = NULL;

	for (size_t i = 0; i < files->block_count; i++) {
		const struct site_block *block = &files->blocks[i];

		if (!block->is_kernel || !span__matches(kernel, block->name))
			continue;
		if (site_block__fits(block, argument_bytes))
			return block;
		named = block;
	}
	return named;
}

bool site_files__names_jit(const struct site_files *files, enum jit_program program,
			   const char *name)
{
	for (size_t i = 0; i < files->jit_target_count; i++) {
		if (files->jit_targets[i].program == program &&
		    span__matches(span__of(name), files->jit_targets[i].pattern))
			return true;
	}
	return false;
}

bool site_block__defines(const struct site_block *block, const char *name)
{
	for (size_t i = 0; i < block->value_count; i++)
		if (span__is(block->values[i].name, name))
			return true;
	return false;
}

bool site_block__needs_constants(const struct site_block *block)
{
	for (size_t i = 0; i < block->value_count; i++)
		if (span__find(block->values[i].expression, "constant(") ||
		    span__find(block->values[i].expression, "argument_bytes"))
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
