#include "tracer/ptx/plan.h"

#include "tracer/ptx/operands.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* The probes of each kind of site, as probes.cuh names them. */
static const struct {
	enum { PLAIN, STORE, LOAD, POLL, DETOUR } shape;
	const char *before;
	const char *after;
} probes[SITE_KIND_COUNT] = {
	[SITE_CLEANED] = { PLAIN, NULL, "cleaned" },
	[SITE_SYNCED] = { PLAIN, NULL, "synced" },
	[SITE_SENT] = { STORE, "before_signal", "sent" },
	[SITE_NETWORK_SENT] = { DETOUR, "before_network", "network_sent" },
	[SITE_GOT] = { POLL, NULL, "got" },
	[SITE_NETWORK_GOT] = { POLL, NULL, "network_got" },
	[SITE_GOT_NONZERO] = { LOAD, NULL, "got_nonzero" },
	[SITE_POLLED] = { PLAIN, NULL, "polled" },
	[SITE_ARRIVE] = { STORE, "before_signal", "arrived" },
	[SITE_PASS] = { POLL, NULL, "passed" },
	[SITE_READ] = { PLAIN, NULL, "read_begun" },
	[SITE_TIMEOUT] = { PLAIN, "timed_out", NULL },
	[SITE_MASK] = { PLAIN, "masked", NULL },
	[SITE_END] = { PLAIN, NULL, "end" },
	[SITE_WAIT] = { PLAIN, "polling", NULL },
};

/* One kernel while its sites are being placed. */
struct planner {
	struct ptx_plan *plan;
	const struct site_block *block;
	struct ptx_kernel kernel;
	FILE *setup; /* what is written here goes into the next insertion */
	char *setup_text;
	size_t setup_length;
	bool out_of_memory;
};

static bool has_insertion(const struct ptx_plan *plan, const char *at, const char *probe)
{
	for (size_t i = 0; probe && i < plan->insertion_count; i++)
		if (plan->insertions[i].at == at && plan->insertions[i].probe == probe)
			return true;
	return false;
}

static void insert(struct planner *planner, const char *at, const char *probe)
{
	struct ptx_plan *plan = planner->plan;

	/* Several loads may lead to one test. */
	if (has_insertion(plan, at, probe)) {
		rewind(planner->setup);
		return;
	}

	struct ptx_insertion *insertion = APPEND(plan->insertions, plan->insertion_count);

	if (!insertion || fflush(planner->setup) != 0) {
		planner->out_of_memory = true;
		return;
	}
	*insertion = (struct ptx_insertion){
		.at = at,
		.order = plan->insertion_count,
		.setup = strndup(planner->setup_text, planner->setup_length),
		.probe = probe,
		.block = planner->block,
		.entry = planner->kernel.entry,
	};
	planner->out_of_memory |= !insertion->setup;
	rewind(planner->setup);
}

/* Returns what is unexpected about the instruction, or NULL. */
static const char *place(struct planner *planner, enum site_kind kind, size_t index)
{
	const struct ptx_kernel *kernel = &planner->kernel;
	const struct ptx_statement *statement = &kernel->statements[index];
	const char *before = statement->outer.start;
	const char *after = statement->outer.end;
	const char *problem = NULL;
	struct ptx_detour detour = { index, index };
	size_t comparison = index;

	if (statement->guard.start)
		return "it is predicated";
	if (probes[kind].shape == STORE) {
		problem = ptx_operands__of_store(statement, planner->setup);
	} else if (probes[kind].shape == POLL || probes[kind].shape == LOAD ||
		   (kind == SITE_WAIT && ptx_statement__is(statement, "ld"))) {
		problem = ptx_operands__of_load(statement, planner->setup);
	} else if (probes[kind].shape == DETOUR) {
		problem = ptx_operands__of_detour(kernel, index, &detour, planner->setup);
		before = kernel->statements[detour.branch].outer.start;
		after = kernel->statements[detour.join].outer.end;
	}
	insert(planner, before, probes[kind].before);
	if (!problem && probes[kind].shape == POLL) {
		problem = ptx_operands__of_test(kernel, index, &comparison, planner->setup);
		after = kernel->statements[comparison].outer.start;
	} else if (!problem && probes[kind].shape == LOAD) {
		problem = ptx_operands__of_loaded(statement, planner->setup);
	}
	insert(planner, after, probes[kind].after);
	return problem;
}

/* Moves each mark on to the first instructions with that opcode that can run after it. */
static int move_marks(const struct ptx_kernel *kernel, bool *marks, struct span opcode)
{
	size_t count = kernel->statement_count;
	bool *stops = calloc(count + 1, sizeof(*stops));
	bool *moved = calloc(count + 1, sizeof(*moved));
	int result = stops && moved ? 0 : -ENOMEM;

	for (size_t i = 0; result == 0 && i < count; i++)
		stops[i] = span__matches(kernel->statements[i].opcode, opcode);
	for (size_t from = 0; result == 0 && from < count; from++) {
		bool *reached = marks[from] ? ptx_kernel__reachable(kernel, from, stops) : NULL;

		if (marks[from] && !reached)
			result = -ENOMEM;
		for (size_t i = 0; reached && i < count; i++)
			moved[i] |= reached[i] && stops[i];
		free(reached);
	}
	if (result == 0)
		memcpy(marks, moved, count * sizeof(*marks));
	free(moved);
	free(stops);
	return result;
}

static int place_site(struct planner *planner, const struct site *site, struct error_text *error)
{
	const struct ptx_kernel *kernel = &planner->kernel;
	bool *marks = calloc(kernel->statement_count + 1, sizeof(*marks));
	const char *problem = NULL;
	size_t found = 0;

	if (!marks)
		return -ENOMEM;
	for (size_t i = 0; i < kernel->statement_count; i++)
		marks[i] = span__matches(kernel->statements[i].opcode, site->opcode) &&
			   ptx_kernel__inlined_through(kernel, i, site->path);

	int result = span__length(site->then) ? move_marks(kernel, marks, site->then) : 0;

	for (size_t i = 0; result == 0 && !problem && i < kernel->statement_count; i++) {
		if (marks[i])
			problem = place(planner, site->kind, i);
		found += marks[i];
	}
	free(marks);
	if (result == 0 && (problem || !found))
		return error_text__set(error, "site `%s` (%.*s in %.*s) of kernel %.*s: %s",
				       site_kind_names[site->kind], SPAN(site->opcode),
				       SPAN(site->path), SPAN(kernel->entry->name),
				       problem ? problem : "there is no such instruction");
	return result;
}

static int place_ends(struct planner *planner, struct error_text *error)
{
	const struct ptx_kernel *kernel = &planner->kernel;

	for (size_t i = 0; i < kernel->statement_count; i++) {
		const struct ptx_statement *statement = &kernel->statements[i];

		if (!ptx_statement__is(statement, "ret") && !ptx_statement__is(statement, "exit"))
			continue;
		if (statement->guard.start)
			return error_text__set(error, "kernel %.*s has a predicated return",
					       SPAN(kernel->entry->name));
		insert(planner, statement->text.start, "leave");
	}
	return 0;
}

static int place_all(struct planner *planner, struct error_text *error)
{
	const struct site_block *block = planner->block;
	const struct ptx_kernel *kernel = &planner->kernel;
	int result = 0;

	if (!kernel->statement_count)
		return error_text__set(error, "kernel %.*s is empty", SPAN(kernel->entry->name));
	(void)fputs(PTX_SITE_REGISTERS, planner->setup);
	insert(planner, kernel->statements[0].outer.start, "declare");
	insert(planner, kernel->statements[0].outer.start, "enter");
	for (size_t i = 0; result == 0 && i < block->site_count; i++)
		result = place_site(planner, &block->sites[i], error);
	if (result == 0 && block->site_count && !site_block__has(block, SITE_END) &&
	    !site_block__has(block, SITE_WAIT))
		result = place_ends(planner, error);
	return planner->out_of_memory ? -ENOMEM : result;
}

static int plan_kernel(struct planner planner, struct error_text *error)
{
	struct ptx_plan *plan = planner.plan;
	const size_t count_before = plan->insertion_count;

	planner.setup = open_memstream(&planner.setup_text, &planner.setup_length);

	int result = planner.setup ? place_all(&planner, error) : -ENOMEM;

	if (planner.setup)
		(void)fclose(planner.setup);
	free(planner.setup_text);
	while (result < 0 && plan->insertion_count > count_before)
		free(plan->insertions[--plan->insertion_count].setup);
	plan->kernel_count += result == 0;
	return result;
}

static bool is_other_variant(const struct site_block *block, const void *of_kernel)
{
	const struct ptx_kernel *kernel = of_kernel;

	for (size_t i = 0; span__length(block->inlines) && i < kernel->statement_count; i++) {
		const size_t location = kernel->statements[i].location;

		if ((!i || location != kernel->statements[i - 1].location) &&
		    ptx_kernel__inlined_through(kernel, i, block->inlines))
			return false;
	}
	return span__length(block->inlines);
}

/* With the block that fits best; and if that falls short, with its start alone. */
static int plan_fitted(struct planner planner, const struct site_files *files, struct span source,
		       struct error_text *error)
{
	const struct ptx_entry *entry = planner.kernel.entry;
	struct ptx_plan *plan = planner.plan;
	struct fitted_block *fitted =
		fitted_block__choose(files, entry->name, entry->argument_bytes, source,
				     is_other_variant, &planner.kernel);

	if (!fitted)
		return 0;
	fitted->next = plan->fitted;
	plan->fitted = fitted;
	if (!site_block__is_probed(&fitted->block))
		return 0;
	planner.block = &fitted->block;

	int result = fitted->is_whole ? plan_kernel(planner, error)
				      : error_text__set(error, "%s, in kernel %.*s",
							fitted->why.text, SPAN(entry->name));

	if (result != -EINVAL || !fitted->block.start_suffices || !fitted->can_start)
		return result;
	plan->shortfall = *error;
	plan->consequence = "; it records only its start";
	fitted->block.site_count = 0;
	return plan_kernel(planner, error);
}

static int leave_out(struct ptx_plan *plan, const struct ptx_entry *entry,
		     const struct error_text *error)
{
	struct span *name = APPEND(plan->left_out, plan->left_out_count);

	if (!name)
		return -ENOMEM;
	*name = entry->name;
	plan->shortfall = *error;
	plan->consequence = "; it has no probes";
	return 0;
}

/* Builds of a library may share a kernel's name: the first block that fits it counts. */
static int plan_entry(struct ptx_plan *plan, const struct ptx_module *module,
		      const struct ptx_entry *entry, const struct site_files *files,
		      struct span source, struct error_text *error)
{
	const struct site_block *block =
		site_files__find(files, entry->name, entry->argument_bytes);
	struct planner planner = { .plan = plan, .block = block };

	if (!block || !site_block__is_probed(block))
		return 0;
	if (span__find(module->target, "debug"))
		return error_text__set(error, "a build with -G cannot be probed");
	if (!site_block__fits(block, entry->argument_bytes))
		return error_text__set(
			error, "the arguments have %zu bytes, not %zu, in kernel %.*s",
			entry->argument_bytes, block->argument_bytes, SPAN(entry->name));

	/* Kernels that keep their block share their probes, which compile faster so. */
	const bool may_change = span__length(block->fields) || span__length(block->inlines) ||
				block->start_suffices;
	int result = ptx_kernel__parse(&planner.kernel, module, entry);

	if (result == 0)
		result = may_change ? plan_fitted(planner, files, source, error)
				    : plan_kernel(planner, error);
	ptx_kernel__free(&planner.kernel);
	/* Only the shim knows to count calls in such a kernel's place, and `signals` are for it. */
	return result == -EINVAL && block->discipline ? leave_out(plan, entry, error) : result;
}

static int compare_insertions(const void *left, const void *right)
{
	const struct ptx_insertion *a = left;
	const struct ptx_insertion *b = right;

	if (a->at != b->at)
		return a->at < b->at ? -1 : 1;
	return (a->order > b->order) - (a->order < b->order);
}

int ptx_plan__make(struct ptx_plan *plan, const struct ptx_module *module,
		   const struct site_files *files, struct span source, struct error_text *error)
{
	int result = 0;

	*plan = (struct ptx_plan){ .consequence = "" };
	for (size_t i = 0; result == 0 && i < module->entry_count; i++)
		result = plan_entry(plan, module, &module->entries[i], files, source, error);
	if (result == 0 && plan->left_out_count && !plan->kernel_count)
		return -EINVAL;
	if (result == 0 && plan->insertion_count)
		qsort(plan->insertions, plan->insertion_count, sizeof(*plan->insertions),
		      compare_insertions);
	return result;
}

void ptx_plan__free(struct ptx_plan *plan)
{
	for (size_t i = 0; i < plan->insertion_count; i++)
		free(plan->insertions[i].setup);
	for (struct fitted_block *next; plan->fitted; plan->fitted = next) {
		next = plan->fitted->next;
		fitted_block__free(plan->fitted);
	}
	free(plan->insertions);
	free(plan->left_out);
	*plan = (struct ptx_plan){ 0 };
}
