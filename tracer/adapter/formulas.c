#include "tracer/adapter/formulas.h"

#include "base/array.h"

#include <eptrace/format.h>

#include <ctype.h>

/* Bounds the stack, and the time that a value takes in a launch. */
enum { MAX_DEPTH = 64, MAX_STEPS = 1024, UNKNOWN = -1 };

enum operation {
	NUMBER,
	BLOCKS,
	THREADS,
	ARGUMENT_BYTES,
	CONSTANT,
	ARGUMENT,
	LOAD,
	MEMORY_ID,
	CHOICE,
	OR,
	AND,
	BIT_OR,
	BIT_XOR,
	BIT_AND,
	EQUAL,
	UNEQUAL,
	AT_MOST,
	AT_LEAST,
	LESS,
	GREATER,
	LEFT,
	RIGHT,
	PLUS,
	MINUS,
	TIMES,
	QUOTIENT,
	REMAINDER,
};

struct term {
	enum operation operation;
	int operands[3];
	bool loads;	 /* it or an operand reads memory */
	uint32_t steps;	 /* the terms that it takes to evaluate, itself included */
	uint64_t number; /* of a NUMBER; the bytes that an ARGUMENT or a LOAD reads */
};

struct formulas {
	const struct site_block *block;
	ARRAY_OF(struct term) terms;
	size_t compiled;
	int roots[]; /* for each value, its term or UNKNOWN */
};

struct parser {
	struct formulas *formulas;
	struct span rest;
	int depth;
};

/* A sign that begins another comes after it. */
static const struct {
	const char *sign;
	enum operation operation;
	int precedence;
} binary[] = {
	{ "||", OR, 1 },       { "&&", AND, 2 },       { "|", BIT_OR, 3 },    { "^", BIT_XOR, 4 },
	{ "&", BIT_AND, 5 },   { "==", EQUAL, 6 },     { "!=", UNEQUAL, 6 },  { "<<", LEFT, 8 },
	{ ">>", RIGHT, 8 },    { "<=", AT_MOST, 7 },   { ">=", AT_LEAST, 7 }, { "<", LESS, 7 },
	{ ">", GREATER, 7 },   { "+", PLUS, 9 },       { "-", MINUS, 9 },     { "*", TIMES, 10 },
	{ "/", QUOTIENT, 10 }, { "%", REMAINDER, 10 },
};

static bool take(struct parser *parser, const char *sign)
{
	parser->rest = span__trim(parser->rest);
	if (!span__starts_with(parser->rest, sign))
		return false;
	parser->rest.start += strlen(sign);
	return true;
}

static int add(struct parser *parser, struct term term, int operand_count)
{
	struct formulas *formulas = parser->formulas;

	term.steps = 1;
	term.loads = term.operation == LOAD || term.operation == MEMORY_ID;
	for (int i = 0; i < operand_count; i++) {
		if (term.operands[i] == UNKNOWN)
			return UNKNOWN;
		term.steps += formulas->terms.items[term.operands[i]].steps;
		term.loads |= formulas->terms.items[term.operands[i]].loads;
	}

	struct term *added = term.steps <= MAX_STEPS ? ARRAY_PUSH(formulas->terms) : NULL;

	if (!added)
		return UNKNOWN;
	*added = term;
	return (int)formulas->terms.count - 1;
}

static int add_number(struct parser *parser, uint64_t number)
{
	return add(parser, (struct term){ .operation = NUMBER, .number = number }, 0);
}

static bool apply(enum operation operation, uint64_t a, uint64_t b, uint64_t *result);

static int add_pair(struct parser *parser, enum operation operation, int left, int right)
{
	const struct term *terms = parser->formulas->terms.items;
	uint64_t number;

	/* So that an offset such as `rest + 8` costs a launch nothing. */
	if (left != UNKNOWN && right != UNKNOWN && terms[left].operation == NUMBER &&
	    terms[right].operation == NUMBER &&
	    apply(operation, terms[left].number, terms[right].number, &number))
		return add_number(parser, number);
	return add(parser, (struct term){ .operation = operation, .operands = { left, right } }, 2);
}

static int parse_choice(struct parser *parser);

static int parse_until(struct parser *parser, const char *sign)
{
	int term = parse_choice(parser);

	return take(parser, sign) ? term : UNKNOWN;
}

static int parse_call(struct parser *parser, struct span name)
{
	static const struct {
		const char *name;
		enum operation operation;
		uint64_t bytes;
	} functions[] = {
		{ "arg8", ARGUMENT, 1 },       { "arg32", ARGUMENT, 4 },
		{ "arg64", ARGUMENT, 8 },      { "load32", LOAD, 4 },
		{ "load64", LOAD, 8 },	       { "constant", CONSTANT, 0 },
		{ "memory_id", MEMORY_ID, 0 },
	};

	if (span__is(name, "quotient")) {
		int dividend = parse_until(parser, ",");

		return add_pair(parser, QUOTIENT, dividend, parse_until(parser, ")"));
	}
	for (size_t i = 0; i < LENGTH_OF(functions); i++) {
		if (span__is(name, functions[i].name))
			return add(parser,
				   (struct term){ .operation = functions[i].operation,
						  .operands = { parse_until(parser, ")") },
						  .number = functions[i].bytes },
				   1);
	}
	return UNKNOWN;
}

static int parse_builtin(struct parser *parser, struct span word)
{
	static const struct {
		const char *name;
		enum operation operation;
		uint64_t number;
	} builtins[] = {
		{ "blocks", BLOCKS, 0 },
		{ "threads", THREADS, 0 },
		{ "argument_bytes", ARGUMENT_BYTES, 0 },
		{ "EPTRACE_SEND", NUMBER, EPTRACE_SEND },
		{ "EPTRACE_RECV", NUMBER, EPTRACE_RECV },
		{ "EPTRACE_BF16", NUMBER, EPTRACE_BF16 },
		{ "EPTRACE_FP16", NUMBER, EPTRACE_FP16 },
		{ "EPTRACE_FP32", NUMBER, EPTRACE_FP32 },
		{ "EPTRACE_FP8", NUMBER, EPTRACE_FP8 },
	};
	const size_t stated_bytes = parser->formulas->block->argument_bytes;

	for (size_t i = 0; i < LENGTH_OF(builtins); i++) {
		if (!span__is(word, builtins[i].name))
			continue;
		if (builtins[i].operation == ARGUMENT_BYTES && stated_bytes)
			return add_number(parser, stated_bytes);
		return add(parser,
			   (struct term){ .operation = builtins[i].operation,
					  .number = builtins[i].number },
			   0);
	}
	return UNKNOWN;
}

static int parse_number(struct parser *parser, struct span word)
{
	char digits[32] = "";
	char *suffix;

	if (span__length(word) >= sizeof(digits))
		return UNKNOWN;
	memcpy(digits, word.start, span__length(word));

	uint64_t number = strtoull(digits, &suffix, 0);

	return suffix[strspn(suffix, "uUlL")] ? UNKNOWN : add_number(parser, number);
}

static int parse_word(struct parser *parser)
{
	struct span word = { parser->rest.start, parser->rest.start };

	while (word.end < parser->rest.end &&
	       (isalnum((unsigned char)*word.end) || *word.end == '_'))
		word.end++;
	parser->rest.start = word.end;
	if (!span__length(word))
		return UNKNOWN;
	if (isdigit((unsigned char)*word.start))
		return parse_number(parser, word);
	if (take(parser, "("))
		return parse_call(parser, word);

	int earlier = formulas__find(parser->formulas, word);

	return earlier >= 0 ? parser->formulas->roots[earlier] : parse_builtin(parser, word);
}

static int parse_unary(struct parser *parser)
{
	int term = UNKNOWN;

	if (++parser->depth > MAX_DEPTH)
		parser->rest.start = parser->rest.end;
	else if (take(parser, "("))
		term = parse_until(parser, ")");
	else if (take(parser, "-"))
		term = add_pair(parser, MINUS, add_number(parser, 0), parse_unary(parser));
	else if (take(parser, "!"))
		term = add_pair(parser, EQUAL, add_number(parser, 0), parse_unary(parser));
	else if (take(parser, "~"))
		term = add_pair(parser, BIT_XOR, add_number(parser, UINT64_MAX),
				parse_unary(parser));
	else
		term = parse_word(parser);
	parser->depth--;
	return term;
}

static int parse_binary(struct parser *parser, int least_precedence)
{
	int left = parse_unary(parser);

	while (left != UNKNOWN) {
		size_t i = 0;

		parser->rest = span__trim(parser->rest);
		while (i < LENGTH_OF(binary) && !span__starts_with(parser->rest, binary[i].sign))
			i++;
		if (i == LENGTH_OF(binary) || binary[i].precedence < least_precedence)
			break;
		take(parser, binary[i].sign);
		left = add_pair(parser, binary[i].operation, left,
				parse_binary(parser, binary[i].precedence + 1));
	}
	return left;
}

static int parse_choice(struct parser *parser)
{
	struct term choice = { .operation = CHOICE, .operands = { parse_binary(parser, 0) } };

	if (choice.operands[0] == UNKNOWN || !take(parser, "?"))
		return choice.operands[0];
	parser->depth++;
	choice.operands[1] = parse_until(parser, ":");
	choice.operands[2] = parse_choice(parser);
	parser->depth--;
	return add(parser, choice, 3);
}

/* The Itanium ABI writes an integer as L, a letter for its type, its digits and E. */
struct formula_constants formula_constants__of(struct span symbol, size_t argument_bytes)
{
	struct formula_constants constants = { .argument_bytes = argument_bytes };

	while (span__length(symbol) > 3 && constants.count < FORMULA_MAX_CONSTANTS) {
		if (*symbol.start++ != 'L' || !strchr("bchijlmstxy", *symbol.start))
			continue;

		const bool is_negative = symbol.start[1] == 'n';
		const char *digit = symbol.start + 1 + is_negative, *first = digit;
		uint64_t value = 0;

		for (; digit < symbol.end && isdigit((unsigned char)*digit); digit++)
			value = value * 10 + (uint64_t)(*digit - '0');
		if (digit > first && digit < symbol.end && *digit == 'E')
			constants.values[constants.count++] = is_negative ? -value : value;
	}
	return constants;
}

struct formulas *formulas__compile(const struct site_block *block)
{
	struct formulas *formulas = calloc(1, sizeof(*formulas) + block->value_count * sizeof(int));

	if (!formulas)
		return NULL;
	formulas->block = block;
	for (size_t i = 0; i < block->value_count; i++) {
		struct parser parser = { formulas, block->values[i].expression, 0 };
		int root = parse_choice(&parser);

		formulas->roots[formulas->compiled++] =
			span__length(span__trim(parser.rest)) ? UNKNOWN : root;
	}
	return formulas;
}

void formulas__free(struct formulas *formulas)
{
	if (formulas)
		free(formulas->terms.items);
	free(formulas);
}

int formulas__find(const struct formulas *formulas, struct span name)
{
	int index = (int)formulas->compiled - 1;

	while (index >= 0 && !span__equals(formulas->block->values[index].name, name))
		index--;
	return index;
}

bool formulas__knows(const struct formulas *formulas, int index)
{
	return index >= 0 && formulas->roots[index] != UNKNOWN;
}

static bool apply(enum operation operation, uint64_t a, uint64_t b, uint64_t *result)
{
	if (((operation == QUOTIENT || operation == REMAINDER) && !b) ||
	    ((operation == LEFT || operation == RIGHT) && b >= 64))
		return false;
	/* clang-format off */
	switch (operation) {
	case OR:	*result = a || b; break;
	case AND:	*result = a && b; break;
	case BIT_OR:	*result = a | b; break;
	case BIT_XOR:	*result = a ^ b; break;
	case BIT_AND:	*result = a & b; break;
	case EQUAL:	*result = a == b; break;
	case UNEQUAL:	*result = a != b; break;
	case AT_MOST:	*result = a <= b; break;
	case AT_LEAST:	*result = a >= b; break;
	case LESS:	*result = a < b; break;
	case GREATER:	*result = a > b; break;
	case LEFT:	*result = a << b; break;
	case RIGHT:	*result = a >> b; break;
	case PLUS:	*result = a + b; break;
	case MINUS:	*result = a - b; break;
	case TIMES:	*result = a * b; break;
	case QUOTIENT:	*result = a / b; break;
	case REMAINDER:	*result = a % b; break;
	default:	return false;
	}
	/* clang-format on */
	return true;
}

static bool evaluate(const struct term *terms, int index, const struct formula_inputs *inputs,
		     uint64_t *result)
{
	const struct term *term = &terms[index];
	uint64_t first;
	uint64_t second;

	*result = term->operation == NUMBER    ? term->number
		  : term->operation == BLOCKS  ? inputs->blocks
		  : term->operation == THREADS ? inputs->threads
					       : 0;
	if (term->operation < ARGUMENT_BYTES)
		return true;
	if (term->operation == ARGUMENT_BYTES)
		return inputs->constants && (*result = inputs->constants->argument_bytes);
	if (term->loads && !inputs->read_memory)
		return false;
	/* Most values are an argument at a fixed offset, and are read in each launch. */
	first = terms[term->operands[0]].number;
	if (terms[term->operands[0]].operation != NUMBER &&
	    !evaluate(terms, term->operands[0], inputs, &first))
		return false;
	if (term->operation == ARGUMENT)
		return inputs->read_argument(inputs->launch, first, result, term->number);
	if (term->operation == LOAD)
		return inputs->read_memory(first, result, term->number);
	if (term->operation == MEMORY_ID)
		return inputs->memory_id && inputs->memory_id(first, result);
	if (term->operation == CONSTANT) {
		if (!inputs->constants || first >= inputs->constants->count)
			return false;
		*result = inputs->constants->values[first];
		return true;
	}
	if (term->operation == CHOICE)
		return evaluate(terms, term->operands[first ? 1 : 2], inputs, result);
	return evaluate(terms, term->operands[1], inputs, &second) &&
	       apply(term->operation, first, second, result);
}

bool formulas__evaluate(const struct formulas *formulas, int index,
			const struct formula_inputs *inputs, uint64_t *result)
{
	uint64_t value;

	if (!formulas__knows(formulas, index) ||
	    !evaluate(formulas->terms.items, formulas->roots[index], inputs, &value))
		return false;
	*result = value;
	return true;
}
