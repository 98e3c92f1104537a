#include "analyzer/read/core/kernel.h"

#include "analyzer/read/dump/process.h"
#include "analyzer/read/recorder/recorder.h"
#include "tracer/adapter/formulas.h"

#include <elfutils/libdw.h>
#include <gelf.h>

/* A row of the line table holds up to the next one's address. */
static char *line_in_table(Dwarf_Lines *lines, size_t count, uint64_t pc)
{
	for (size_t i = 0; i + 1 < count; i++) {
		Dwarf_Line *row = dwarf_onesrcline(lines, i);
		Dwarf_Addr start, end;
		bool is_end;
		int number;
		char *text;

		if (dwarf_lineaddr(row, &start) || start > pc ||
		    dwarf_lineaddr(dwarf_onesrcline(lines, i + 1), &end) || end <= pc ||
		    dwarf_lineendsequence(row, &is_end) || is_end)
			continue;

		const char *path = dwarf_linesrc(row, NULL, NULL);

		if (!path || dwarf_lineno(row, &number) || number <= 0)
			return NULL;
		if (asprintf(&text, "%.100s:%d", basename(path), number) < 0)
			memory__run_out();
		return text;
	}
	return NULL;
}

/* -lineinfo gives line tables and no units, so they are not found by address. */
static char *line_at(Elf *elf, uint64_t pc)
{
	Dwarf *dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
	Dwarf_CU *unit = NULL;
	Dwarf_Lines *lines;
	Dwarf_Off at = 0, next;
	char *line = NULL;
	size_t count;

	while (dwarf && !line &&
	       !dwarf_next_lines(dwarf, at, &next, &unit, NULL, NULL, &lines, &count) &&
	       next > at) {
		line = line_in_table(lines, count, pc);
		at = next;
	}
	dwarf_end(dwarf);
	return line;
}

static void match_function(Elf *elf, const GElf_Sym *symbol, const char *name,
			   struct kernel *kernel, bool *has_pc)
{
	const bool holds_pc = kernel->pc && kernel->pc - symbol->st_value < symbol->st_size;

	/* A function that belongs to one kernel lies within it, as $KERNEL$FUNCTION. */
	if (!kernel->symbol && *name != '$' &&
	    (kernel->entry ? kernel->entry == symbol->st_value : holds_pc))
		kernel->symbol = memory__need(strndup(name, 4096));
	if (holds_pc && !kernel->line && !*has_pc) {
		*has_pc = true;
		kernel->line = line_at(elf, kernel->pc);
	}
}

static void search_symbols(Elf *elf, Elf_Scn *section, size_t strings, struct kernel *kernels,
			   size_t count)
{
	Elf_Data *symbols = elf_getdata(section, NULL);
	bool *has_pc = memory__zeroed(count, sizeof(*has_pc));
	GElf_Sym symbol;

	for (int i = 0; gelf_getsym(symbols, i, &symbol); i++) {
		if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC || !symbol.st_value)
			continue;

		const char *name = elf_strptr(elf, strings, symbol.st_name);

		for (size_t k = 0; name && k < count; k++)
			match_function(elf, &symbol, name, &kernels[k], &has_pc[k]);
	}
	free(has_pc);
}

void kernels__find_code(struct kernel *kernels, size_t count, struct span cubin)
{
	/* libelf wants it aligned, and may write to it. */
	const size_t size = span__length(cubin);
	char *copy = size ? malloc(size) : NULL;
	Elf *elf = copy ? elf_memory(memcpy(copy, cubin.start, size), size) : NULL;
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));) {
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_SYMTAB) {
			search_symbols(elf, section, header.sh_link, kernels, count);
			break;
		}
	}
	elf_end(elf);
	free(copy);
}

static bool read_argument(const void *launch, uint64_t offset, void *to, size_t bytes)
{
	const struct span *arguments = launch;

	if (offset > span__length(*arguments) || bytes > span__length(*arguments) - offset)
		return false;
	memcpy(to, arguments->start + offset, bytes);
	return true;
}

/* The dump rounds the size of the arguments up to whole words. */
static const struct site_block *adapter_of(const struct kernel *kernel,
					   const struct site_files *adapters)
{
	const size_t size = span__length(kernel->arguments);

	for (size_t padding = 0; kernel->symbol && padding < MIN(size, 4); padding++) {
		const struct site_block *block =
			site_files__find(adapters, span__of(kernel->symbol), size - padding);

		if (block && site_block__fits(block, size - padding))
			return block;
	}
	return NULL;
}

static void put_call(const struct kernel *kernel, const struct site_block *block, struct row *row)
{
	const struct formula_inputs inputs = { .read_argument = read_argument,
					       .launch = &kernel->arguments,
					       .blocks = kernel->blocks,
					       .threads = kernel->threads };
	struct formulas *formulas = memory__need(formulas__compile(block));
	uint64_t rank = ROW_NULL, ranks = ROW_NULL, generation = ROW_NULL;

	formulas__evaluate(formulas, formulas__find(formulas, span__of("rank")), &inputs, &rank);
	formulas__evaluate(formulas, formulas__find(formulas, span__of("ranks")), &inputs, &ranks);
	formulas__evaluate(formulas, formulas__find(formulas, span__of("generation")), &inputs,
			   &generation);
	formulas__free(formulas);
	row__text(row, block->library.start, span__length(block->library), false);
	row__word(row, block->is_combine ? "combine" : "dispatch");
	ROW_PUT(row, known_if(rank < MIN(ranks, RECORDER_MAX_RANKS), rank),
		known_if(ranks && ranks <= RECORDER_MAX_RANKS, ranks), generation,
		block->discipline == EPTRACE_SLOTS_COUNTER);
}

void kernel__store(const struct kernel *kernel, const struct site_files *adapters, int64_t file,
		   struct row *row)
{
	const struct site_block *block = adapter_of(kernel, adapters);
	char *name = kernel->symbol ? process__readable_name(kernel->symbol) : NULL;

	ROW_PUT(row, file, kernel->gpu_bus, nonzero(kernel->exception), kernel->pc != 0);
	row__text(row, name, name ? strlen(name) : 0, false);
	row__text(row, kernel->line, kernel->line ? strlen(kernel->line) : 0, false);
	if (block)
		put_call(kernel, block, row);
	row__insert(row);
	free(name);
}
