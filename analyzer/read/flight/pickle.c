#include "analyzer/read/flight/pickle.h"

#include "analyzer/common/memory.h"

#include <endian.h>
#include <math.h>

/* As Python's pickletools names them. */
enum opcode {
	MARK = '(',
	EMPTY_TUPLE = ')',
	STOP = '.',
	BINFLOAT = 'G',
	BININT = 'J',
	BININT1 = 'K',
	BININT2 = 'M',
	NONE = 'N',
	BINUNICODE = 'X',
	EMPTY_LIST = ']',
	APPEND_ONE = 'a',
	APPENDS = 'e',
	BINGET = 'h',
	LONG_BINGET = 'j',
	BINPUT = 'q',
	LONG_BINPUT = 'r',
	SETITEM = 's',
	TUPLE = 't',
	SETITEMS = 'u',
	EMPTY_DICT = '}',
	PROTO = 0x80,
	TUPLE1 = 0x85,
	TUPLE2,
	TUPLE3,
	NEWTRUE,
	NEWFALSE,
	LONG1,
	SHORT_BINUNICODE = 0x8c,
	MEMOIZE = 0x94,
	FRAME,
};

enum type { WORD, INTEGER, REAL, STRING, LIST, DICT, MARKER };
enum { SHARED_ITEMS = 64 }; /* a shared list is cut to so many */

/* Values and cells are known by their index. Cell 0 ends a chain. */
struct value {
	enum type type;
	uint32_t size; /* of a string */
	union {
		int64_t integer;
		double real;
		const char *text;
		struct {
			uint32_t first, last; /* cells; those of a dict are key and value in turn */
		};
	};
};

struct cell {
	uint32_t value, next;
};

struct machine {
	struct span rest;
	const char *refusal;
	ARRAY_OF(struct value) values;
	ARRAY_OF(struct cell) cells;
	ARRAY_OF(uint32_t) stack;
	ARRAY_OF(uint32_t) memo;

	const char *shared_key;
	struct intern shared; /* the items of each such list */
	sqlite3_str *shared_json;
};

static const char damaged[] = "it is damaged";

static void refuse(struct machine *machine, const char *reason)
{
	machine->refusal = machine->refusal ?: reason;
}

static const char *take(struct machine *machine, uint64_t size)
{
	const char *bytes = machine->rest.start;

	if (size > span__length(machine->rest)) {
		refuse(machine, "it is cut short");
		return NULL;
	}
	machine->rest.start += size;
	return bytes;
}

static uint64_t take_number(struct machine *machine, size_t size)
{
	const char *bytes = take(machine, size);
	uint64_t number = 0;

	if (bytes)
		memcpy(&number, bytes, size);
	return le64toh(number);
}

static void push(struct machine *machine, struct value value)
{
	ARRAY_ADD(machine->stack, machine->values.count);
	ARRAY_ADD(machine->values, value);
}

static void push_integer(struct machine *machine, size_t size, bool is_signed)
{
	/* Nothing that is read from a dump needs more than 64 bits. */
	if (size > sizeof(int64_t)) {
		take(machine, size);
		push(machine, (struct value){ WORD, .text = "null" });
		return;
	}

	uint64_t number = take_number(machine, size);
	uint64_t sign = is_signed && size ? 1ULL << (8 * size - 1) : 0;

	push(machine, (struct value){ INTEGER, .integer = (int64_t)((number ^ sign) - sign) });
}

static void push_real(struct machine *machine)
{
	uint64_t bits = __builtin_bswap64(take_number(machine, sizeof(bits)));

	push(machine, (struct value){ REAL, .integer = (int64_t)bits });
}

static void push_string(struct machine *machine, size_t length_bytes)
{
	uint32_t size = take_number(machine, length_bytes);

	push(machine, (struct value){ STRING, size, .text = take(machine, size) });
}

static struct value *stacked(struct machine *machine, size_t place)
{
	return &machine->values.items[machine->stack.items[place]];
}

/* Pops `count` items, or with 0 all down to the mark, into a chain. */
static struct value pop_items(struct machine *machine, size_t count)
{
	struct value chain = { .type = LIST };

	for (size_t left = count ?: SIZE_MAX; left; left--) {
		bool is_mark = machine->stack.count &&
			       stacked(machine, machine->stack.count - 1)->type == MARKER;

		if (!machine->stack.count || (is_mark && count)) {
			refuse(machine, damaged);
			break;
		}
		machine->stack.count--;
		if (is_mark)
			break;
		ARRAY_ADD(machine->cells,
			  (struct cell){ machine->stack.items[machine->stack.count], chain.first });
		chain.first = machine->cells.count - 1;
		chain.last = chain.last ?: chain.first;
		chain.size++;
	}
	return chain;
}

static void extend(struct machine *machine, enum type type, size_t count)
{
	struct value chain = pop_items(machine, count);
	struct value *top =
		machine->stack.count ? stacked(machine, machine->stack.count - 1) : NULL;

	if (!top || top->type != type || (type == DICT && chain.size % 2)) {
		refuse(machine, damaged);
	} else if (chain.first) {
		*(top->last ? &machine->cells.items[top->last].next : &top->first) = chain.first;
		top->last = chain.last;
	}
}

/* Picklers number what they remember from 0 on. */
static void remember(struct machine *machine, uint64_t key)
{
	if (!machine->stack.count || key > machine->memo.count) {
		refuse(machine, damaged);
		return;
	}
	if (key == machine->memo.count)
		ARRAY_NEW(machine->memo);
	machine->memo.items[key] = machine->stack.items[machine->stack.count - 1];
}

static void recall(struct machine *machine, uint64_t key)
{
	if (key < machine->memo.count)
		ARRAY_ADD(machine->stack, machine->memo.items[key]);
	else
		refuse(machine, damaged);
}

static bool make_scalar(struct machine *machine, unsigned opcode)
{
	if (opcode == NONE)
		push(machine, (struct value){ WORD, .text = "null" });
	else if (opcode == NEWTRUE || opcode == NEWFALSE)
		push(machine, (struct value){ WORD, .text = opcode == NEWTRUE ? "true" : "false" });
	else if (opcode == BININT1 || opcode == BININT2)
		push_integer(machine, opcode == BININT1 ? 1 : 2, false);
	else if (opcode == BININT || opcode == LONG1)
		push_integer(machine, opcode == BININT ? 4 : take_number(machine, 1), true);
	else if (opcode == BINFLOAT)
		push_real(machine);
	else if (opcode == BINUNICODE || opcode == SHORT_BINUNICODE)
		push_string(machine, opcode == BINUNICODE ? 4 : 1);
	else
		return false;
	return true;
}

static void step(struct machine *machine, unsigned opcode)
{
	if (opcode == BINGET || opcode == LONG_BINGET)
		recall(machine, take_number(machine, opcode == BINGET ? 1 : 4));
	else if (opcode == BINPUT || opcode == LONG_BINPUT)
		remember(machine, take_number(machine, opcode == BINPUT ? 1 : 4));
	else if (opcode == MEMOIZE)
		remember(machine, machine->memo.count);
	else if (opcode == MARK)
		push(machine, (struct value){ .type = MARKER });
	else if (opcode == EMPTY_LIST || opcode == EMPTY_TUPLE || opcode == EMPTY_DICT)
		push(machine, (struct value){ .type = opcode == EMPTY_DICT ? DICT : LIST });
	else if (opcode == TUPLE || (opcode >= TUPLE1 && opcode <= TUPLE3))
		push(machine, pop_items(machine, opcode == TUPLE ? 0 : opcode - TUPLE1 + 1));
	else if (opcode == APPEND_ONE || opcode == APPENDS)
		extend(machine, LIST, opcode == APPEND_ONE);
	else if (opcode == SETITEM || opcode == SETITEMS)
		extend(machine, DICT, opcode == SETITEM ? 2 : 0);
	else if (opcode == PROTO || opcode == FRAME)
		take(machine, opcode == PROTO ? 1 : 8);
	else if (!make_scalar(machine, opcode))
		refuse(machine, "it holds more than plain data, and nothing in it is ever run");
}

static void write_string(const struct value *string, sqlite3_str *out)
{
	const char *plain = string->text, *end = plain + string->size;

	sqlite3_str_appendchar(out, 1, '"');
	for (const char *at = plain; at < end; at++) {
		if ((unsigned char)*at >= ' ' && *at != '"' && *at != '\\')
			continue;
		sqlite3_str_append(out, plain, (int)(at - plain));
		sqlite3_str_appendf(out, "\\u%04x", *at);
		plain = at + 1;
	}
	sqlite3_str_append(out, plain, (int)(end - plain));
	sqlite3_str_appendchar(out, 1, '"');
}

static void write_value(struct machine *machine, const struct value *value, unsigned depth,
			sqlite3_str *out);

static void write_shared(struct machine *machine, const struct value *list, unsigned depth,
			 sqlite3_str *out)
{
	uint32_t items[SHARED_ITEMS] = { 0 }, count = 0, known = machine->shared.count;

	for (uint32_t at = list->first; at && count < SHARED_ITEMS;
	     at = machine->cells.items[at].next)
		items[count++] = machine->cells.items[at].value + 1;

	uint32_t index = memory__intern(&machine->shared, items);

	sqlite3_str_appendf(out, "%u", index);
	if (index < known)
		return;
	sqlite3_str_appendall(machine->shared_json, index ? ",[" : "[");
	for (uint32_t i = 0; i < count; i++) {
		sqlite3_str_appendchar(machine->shared_json, i > 0, ',');
		write_value(machine, &machine->values.items[items[i] - 1], depth,
			    machine->shared_json);
	}
	sqlite3_str_appendchar(machine->shared_json, 1, ']');
}

static void write_items(struct machine *machine, const struct value *container, unsigned depth,
			sqlite3_str *out)
{
	const bool is_dict = container->type == DICT;
	bool is_key = is_dict, is_shared = false;

	sqlite3_str_appendchar(out, 1, is_dict ? '{' : '[');
	for (uint32_t at = container->first; at && !machine->refusal;) {
		const struct value *item = &machine->values.items[machine->cells.items[at].value];

		if (is_key && item->type == INTEGER)
			sqlite3_str_appendf(out, "\"%lld\"", (long long)item->integer);
		else if (is_key && item->type != STRING)
			refuse(machine, damaged);
		else if (is_shared && item->type == LIST)
			write_shared(machine, item, depth, out);
		else
			write_value(machine, item, depth, out);
		at = machine->cells.items[at].next;
		sqlite3_str_appendchar(out, at > 0, is_key ? ':' : ',');
		is_shared = is_key && item->type == STRING && out != machine->shared_json &&
			    span__is((struct span){ item->text, item->text + item->size },
				     machine->shared_key);
		is_key = is_dict && !is_key;
	}
	sqlite3_str_appendchar(out, 1, is_dict ? '}' : ']');
}

/* An object may hold itself, or hold another many times over at each level. */
static void write_value(struct machine *machine, const struct value *value, unsigned depth,
			sqlite3_str *out)
{
	if (depth > PICKLE_MAX_DEPTH || sqlite3_str_length(out) > PICKLE_MAX_JSON_BYTES)
		refuse(machine, "it is beyond the limit of 16 levels or 64 MiB unfolded");
	else if (value->type == INTEGER)
		sqlite3_str_appendf(out, "%lld", (long long)value->integer);
	else if (value->type == REAL)
		sqlite3_str_appendf(out, isfinite(value->real) ? "%!.15g" : "null", value->real);
	else if (value->type == WORD)
		sqlite3_str_appendall(out, value->text);
	else if (value->type == STRING)
		write_string(value, out);
	else if (value->type == MARKER)
		refuse(machine, damaged);
	else
		write_items(machine, value, depth + 1, out);
	if (sqlite3_str_errcode(out))
		memory__run_out();
}

const char *pickle__to_json(struct span pickle, const char *shared_key, sqlite3_str *out)
{
	const size_t key_bytes = SHARED_ITEMS * sizeof(uint32_t);
	struct machine machine = { .rest = pickle,
				   .shared_key = shared_key,
				   .shared = { .record_bytes = key_bytes, .key_bytes = key_bytes },
				   .shared_json = sqlite3_str_new(NULL) };

	ARRAY_NEW(machine.cells);
	for (unsigned opcode; (opcode = take_number(&machine, 1)) != STOP && !machine.refusal;) {
		step(&machine, opcode);
		if (machine.values.count + machine.stack.count + machine.cells.count +
			    machine.memo.count >
		    PICKLE_MAX_VALUES)
			refuse(&machine, "it is beyond the limit of 16 million values");
	}
	if (machine.stack.count != 1)
		refuse(&machine, damaged);
	if (!machine.refusal) {
		sqlite3_str_appendall(out, "{\"value\":");
		write_value(&machine, stacked(&machine, 0), 0, out);
		sqlite3_str_appendf(out, ",\"shared\":[%s]}",
				    sqlite3_str_value(machine.shared_json) ?: "");
	}
	sqlite3_free(sqlite3_str_finish(machine.shared_json));
	intern__release(&machine.shared);
	free(machine.values.items);
	free(machine.cells.items);
	free(machine.stack.items);
	free(machine.memo.items);
	return machine.refusal;
}
