#include "tracer/ptx/splice.h"

#include "tracer/adapter/formulas.h"
#include "tracer/ptx/binding.h"

#include <inttypes.h>
#include <string.h>

#define PROBE_NAME "eptrace_%td_%s"

static void write_constants(const struct ptx_entry *entry, FILE *out)
{
	const struct formula_constants constants =
		formula_constants__of(entry->name, entry->argument_bytes);

	(void)fprintf(out,
		      "\tstatic constexpr int argument_bytes = %zu;\n"
		      "\tPROBE constexpr uint64_t constant(int index) { return ",
		      entry->argument_bytes);
	for (size_t i = 0; i < constants.count; i++)
		(void)fprintf(out, "index == %zu ? %" PRIu64 "ULL : ", i, constants.values[i]);
	(void)fputs("0; }\n", out);
}

static void write_site_struct(const struct ptx_insertion *insertion, ptrdiff_t number, FILE *out)
{
	const struct site_block *block = insertion->block;
	static const enum site_kind optional[] = { SITE_CLEANED, SITE_SYNCED, SITE_SENT,
						   SITE_POLLED, SITE_END };

	(void)fprintf(out,
		      "struct site_%td : eptrace::site_defaults {\n"
		      "\tusing site_defaults::site_defaults;\n"
		      "\tstatic constexpr eptrace_op op = %s;\n"
		      "\tstatic constexpr bool first_thread_only = %d;\n"
		      "\tstatic constexpr bool has_peer = %d;\n"
		      "\tstatic constexpr bool counts_calls = %d;\n",
		      number, block->is_combine ? "EPTRACE_COMBINE" : "EPTRACE_DISPATCH",
		      block->first_thread_only, site_block__defines(block, "peer"),
		      site_block__counts_calls(block));
	for (size_t i = 0; i < sizeof(optional) / sizeof(*optional); i++)
		(void)fprintf(out, "\tstatic constexpr bool has_%s_site = %d;\n",
			      site_kind_names[optional[i]], site_block__has(block, optional[i]));
	if (site_block__needs_constants(block))
		write_constants(insertion->entry, out);
	for (size_t i = 0; i < block->value_count; i++) {
		const struct site_value *value = &block->values[i];

		(void)fprintf(out, "\tconst decltype(eptrace::by_value(%.*s)) %.*s = %.*s;\n",
			      SPAN(value->expression), SPAN(value->name), SPAN(value->expression));
	}
	(void)fputs("};\n", out);
}

/*
 * The place of the first insertion that has the same `Site` and, if it is asked for, the same
 * probe. The kernels of a block share one, unless it depends on their constants.
 */
static ptrdiff_t first_alike(const struct ptx_plan *plan, const struct ptx_insertion *insertion,
			     const char *probe)
{
	const bool is_per_kernel = site_block__needs_constants(insertion->block);
	const struct ptx_insertion *other = plan->insertions;

	while (other->block != insertion->block ||
	       (is_per_kernel && other->entry != insertion->entry) ||
	       (probe && (!other->probe || strcmp(other->probe, probe) != 0)))
		other++;
	return other - plan->insertions;
}

static const char *namespace_of(const struct site_block *block)
{
	return !block->site_count		   ? "start_only::"
	       : site_block__has(block, SITE_WAIT) ? "long_waits::"
	       : block->first_block_only	   ? "first_block::"
	       : block->first_warp_only		   ? "first_warp::"
	       : block->peer_by_address		   ? "by_address::"
						   : "";
}

void ptx_splice__write_source(const struct ptx_plan *plan, FILE *out)
{
	bool has_start_only = false;

	for (ptrdiff_t i = 0; i < (ptrdiff_t)plan->insertion_count; i++) {
		const struct ptx_insertion *insertion = &plan->insertions[i];
		ptrdiff_t number = first_alike(plan, insertion, NULL);

		if (number == i)
			write_site_struct(insertion, number, out);
		if (insertion->probe && first_alike(plan, insertion, insertion->probe) == i)
			(void)fprintf(out,
				      "extern \"C\" __global__ void " PROBE_NAME
				      "() { eptrace::%s%s<site_%td>(); }\n",
				      number, insertion->probe, namespace_of(insertion->block),
				      insertion->probe, number);
		has_start_only |= insertion->block->start_suffices &&
				  (!insertion->block->site_count ||
				   site_block__has(insertion->block, SITE_WAIT));
	}
	if (has_start_only)
		(void)fputs("extern \"C\" { __device__ uint32_t " EPTRACE_START_ONLY_SYMBOL "; }\n",
			    out);
	for (size_t i = 0; i < plan->left_out_count; i++)
		(void)fprintf(out,
			      "extern \"C\" { __device__ uint32_t " EPTRACE_LEFT_OUT_SYMBOL "; }\n",
			      span__hash(plan->left_out[i], SPAN_HASH_START));
}

/* Labels and strings get names that the module cannot have, and arguments those that it has. */
static void write_line(struct span line, struct span kernel_name, FILE *out)
{
	static const char argument[] = "eptrace_arguments";

	if (span__starts_with(span__trim(line), ".loc\t"))
		return;
	while (line.start < line.end) {
		if (span__starts_with(line, argument)) {
			(void)fprintf(out, "%.*s_param_0", SPAN(kernel_name));
			line.start += strlen(argument);
		} else if (span__starts_with(line, "$L__") || span__starts_with(line, "$str")) {
			(void)fputs("$eptrace_", out);
			line.start++;
		} else {
			(void)fputc(*line.start++, out);
		}
	}
	(void)fputc('\n', out);
}

/* The probes' variables are weak, so that object files that are linked together share them. */
static void write_declarations(struct span declarations, FILE *out)
{
	while (span__length(declarations)) {
		struct span line = span__take_until(&declarations, '\n');

		/* Only debug information follows. */
		if (span__starts_with(span__trim(line), ".file"))
			return;
		if (span__starts_with(line, ".visible"))
			span__take_word(&line);
		if (span__matches(line, span__of(".[cg]* eptrace_*")))
			(void)fputs(".weak ", out);
		write_line(line, span__of(""), out);
	}
}

static void write_all_but_kernels(const struct ptx_module *probes, FILE *out)
{
	const char *start = probes->contents.start;

	for (size_t i = 0; i < probes->entry_count; i++) {
		write_declarations((struct span){ start, probes->entries[i].start }, out);
		start = probes->entries[i].body.end + 1;
	}
	write_declarations((struct span){ start, probes->contents.end }, out);
}

/* In braces, the probe's registers hide the kernel's of the same names. */
static void write_body(struct span body, struct span kernel_name, bool in_braces, FILE *out)
{
	(void)fputs(in_braces ? "\t{\n" : "", out);
	while (span__length(body)) {
		struct span line = span__take_until(&body, '\n');
		struct span statement = span__trim(line);

		if (span__is(statement, "ret;"))
			(void)fputs(in_braces ? "\tbra.uni $eptrace_done;\n" : "", out);
		else if (span__length(statement))
			write_line(line, kernel_name, out);
	}
	(void)fputs(in_braces ? "$eptrace_done:\n\t}\n" : "", out);
}

static int write_probe(const struct ptx_insertion *insertion, ptrdiff_t number,
		       const struct ptx_module *probes, FILE *out, struct error_text *error)
{
	char name[64];

	(void)snprintf(name, sizeof(name), PROBE_NAME, number, insertion->probe);
	for (size_t i = 0; i < probes->entry_count; i++) {
		if (span__is(probes->entries[i].name, name)) {
			(void)fprintf(out, "\t// eptrace probe: %s\n", insertion->probe);
			write_body(probes->entries[i].body, insertion->entry->name,
				   strcmp(insertion->probe, "declare") != 0, out);
			return 0;
		}
	}
	return error_text__set(error, "the compiled probes lack %s", name);
}

int ptx_splice__write_module(const struct ptx_plan *plan, const struct ptx_module *module,
			     const struct ptx_module *probes, FILE *out, struct error_text *error)
{
	const char *copied = module->contents.start;
	int result = 0;

	(void)fwrite(module->text.start, 1, (size_t)(copied - module->text.start), out);
	write_all_but_kernels(probes, out);
	for (size_t i = 0; result == 0 && i < plan->insertion_count; i++) {
		const struct ptx_insertion *insertion = &plan->insertions[i];

		(void)fwrite(copied, 1, (size_t)(insertion->at - copied), out);
		copied = insertion->at;
		(void)fprintf(out, "\n%s", insertion->setup);
		if (insertion->probe)
			result = write_probe(insertion, first_alike(plan, insertion, NULL), probes,
					     out, error);
	}
	(void)fwrite(copied, 1, (size_t)(module->text.end - copied), out);
	return result;
}
