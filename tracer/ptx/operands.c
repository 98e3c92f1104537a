#include "tracer/ptx/operands.h"

#include <stdlib.h>

/* How far a comparison may be from its load, or a branch from the store that it guards. */
enum { MAX_DISTANCE = 32 };

static const char *move_address(struct span operand, FILE *out)
{
	if (!span__matches(operand, span__of("\\[%*\\]")))
		return "its address is not in a register";
	operand.start++;
	operand.end--;

	struct span base = span__take_until(&operand, '+');

	(void)fprintf(out, "\tadd.s64 %%eptrace_address, %.*s, %.*s;\n", SPAN(base),
		      SPAN(span__length(operand) ? operand : span__of("0")));
	return NULL;
}

/* A record holds the low half of a 64-bit word. */
static const char *move_word(const char *name, const struct ptx_statement *statement, size_t index,
			     FILE *out)
{
	bool wide = span__matches(statement->opcode, span__of("*.[bsu]64"));

	if (!wide && !span__matches(statement->opcode, span__of("*.[bsu]32")))
		return "its word is no integer of 32 or 64 bits";
	(void)fprintf(out, "\t%s %%eptrace_%s, %.*s;\n", wide ? "cvt.u32.u64" : "mov.b32", name,
		      SPAN(ptx_statement__operand(statement, index)));
	return NULL;
}

const char *ptx_operands__of_store(const struct ptx_statement *store, FILE *out)
{
	size_t first = ptx_statement__is(store, "atom") ? 1 : 0;
	const char *problem = move_address(ptx_statement__operand(store, first), out);

	return problem ? problem : move_word("word", store, first + 1, out);
}

const char *ptx_operands__of_load(const struct ptx_statement *load, FILE *out)
{
	struct ptx_statement scalar = *load;

	/* A vector's registers count as one operand. */
	if (span__starts_with(span__trim(load->operands), "{"))
		span__take_until(&scalar.operands, '}');
	return move_address(ptx_statement__operand(&scalar, 1), out);
}

const char *ptx_operands__of_loaded(const struct ptx_statement *load, FILE *out)
{
	return move_word("word", load, 0, out);
}

static bool has_operand(const struct ptx_statement *statement, size_t index, struct span operand)
{
	return span__equals(ptx_statement__operand(statement, index), operand);
}

static bool tests_equality(const struct ptx_statement *statement)
{
	return span__starts_with(statement->opcode, "setp.eq.") ||
	       span__starts_with(statement->opcode, "setp.ne.");
}

const char *ptx_operands__of_test(const struct ptx_kernel *kernel, size_t load, size_t *comparison,
				  FILE *out)
{
	struct span word = ptx_statement__operand(&kernel->statements[load], 0);
	size_t next[2] = { load };

	/* Several ways to get the word may meet before its test. */
	for (size_t steps = 0;
	     steps < MAX_DISTANCE && ptx_kernel__successors(kernel, next[0], next) == 1; steps++) {
		const struct ptx_statement *statement = &kernel->statements[next[0]];
		size_t side = has_operand(statement, 1, word) ? 1 : 2;

		if (!has_operand(statement, side, word))
			continue;
		if (ptx_statement__is(statement, "sub") && side == 1) {
			word = ptx_statement__operand(statement, 0);
		} else if (tests_equality(statement)) {
			const char *problem = move_word("word", statement, side, out);

			*comparison = next[0];
			return problem ? problem : move_word("compared", statement, 3 - side, out);
		}
	}
	return "what it loads is not tested for equality";
}

/* The one instruction that writes a register, or NULL. */
static const struct ptx_statement *definition(const struct ptx_kernel *kernel, struct span name)
{
	const struct ptx_statement *found = NULL;

	for (size_t i = 0; i < kernel->statement_count; i++) {
		if (!has_operand(&kernel->statements[i], 0, name))
			continue;
		if (found)
			return NULL;
		found = &kernel->statements[i];
	}
	return found;
}

/* Whether running it once more, earlier, changes nothing. */
static bool can_repeat(const struct ptx_kernel *kernel, const struct ptx_statement *statement)
{
	static const char *const pure[] = { "mov.", "cvt.", "not.", "neg.", "add.",	"sub.",
					    "xor.", "or.",  "and.", "shl.", "ld.param." };

	for (size_t i = 0; i < sizeof(pure) / sizeof(*pure); i++)
		if (span__starts_with(statement->opcode, pure[i]))
			return !statement->guard.start &&
			       definition(kernel, ptx_statement__operand(statement, 0));
	return false;
}

static bool tests_for_no_address(const struct ptx_kernel *kernel, struct span guard,
				 const struct ptx_statement *store)
{
	struct span address = ptx_statement__operand(store, 0);

	guard.start += span__starts_with(guard, "@!") ? 2 : 1;
	span__take_until(&address, '[');

	const struct ptx_statement *test = definition(kernel, guard);

	return test && tests_equality(test) && has_operand(test, 2, span__of("0")) &&
	       has_operand(test, 1, span__take_until(&address, ']'));
}

/* Walks back to the branch, and repeats before it what is computed between the two. */
static const char *find_branch(const struct ptx_kernel *kernel, size_t store, size_t *branch,
			       FILE *out)
{
	const struct ptx_statement *between[MAX_DISTANCE];
	size_t count = 0;
	size_t index = store;

	for (size_t steps = 0; steps < MAX_DISTANCE; steps++) {
		index = ptx_kernel__predecessor(kernel, index);
		if (index == PTX_NONE)
			break;

		const struct ptx_statement *statement = &kernel->statements[index];

		if (ptx_statement__is(statement, "bra") && statement->guard.start) {
			if (!tests_for_no_address(kernel, statement->guard,
						  &kernel->statements[store]))
				break;
			while (count-- > 0)
				(void)fprintf(out, "\t%.*s\n", SPAN(between[count]->text));
			*branch = index;
			return NULL;
		}
		if (statement->label.start || ptx_statement__is(statement, "bra"))
			continue;
		if (!can_repeat(kernel, statement))
			break;
		between[count++] = statement;
	}
	return "no test for a null address leads straight to it";
}

static bool every_way_passes(const struct ptx_kernel *kernel, size_t from, size_t label)
{
	bool *stops = calloc(kernel->statement_count, sizeof(*stops));
	bool *reached = NULL;

	if (stops) {
		stops[label] = true;
		reached = ptx_kernel__reachable(kernel, from, stops);
	}

	bool passes = reached;

	for (size_t i = 0; passes && i < kernel->statement_count; i++)
		passes = !reached[i] || !ptx_statement__is(&kernel->statements[i], "ret");
	free(reached);
	free(stops);
	return passes;
}

const char *ptx_operands__of_detour(const struct ptx_kernel *kernel, size_t store,
				    struct ptx_detour *detour, FILE *out)
{
	const char *problem = find_branch(kernel, store, &detour->branch, out);
	size_t next[2] = { store };

	if (problem)
		return problem;
	for (size_t steps = 0; steps < MAX_DISTANCE; steps++) {
		if (ptx_kernel__successors(kernel, next[0], next) != 1)
			break;
		detour->join = next[0];
		if (kernel->statements[detour->join].label.start &&
		    every_way_passes(kernel, detour->branch, detour->join))
			return ptx_operands__of_store(&kernel->statements[store], out);
	}
	return "the network's way does not join it again";
}
