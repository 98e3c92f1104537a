#include "tracer/ptx/kernel.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_PATH_BYTES = 2048 };

/* Takes "name:" off the front, if it is there. */
static struct span take_label(struct span *rest)
{
	struct span label = { rest->start, rest->start };

	while (label.end < rest->end &&
	       (isalnum((unsigned char)*label.end) || *label.end == '_' || *label.end == '$'))
		label.end++;
	if (label.end == label.start || label.end == rest->end || *label.end != ':')
		return (struct span){ 0 };
	rest->start = label.end + 1;
	return label;
}

static int read_statement(struct ptx_kernel *kernel, struct span *rest)
{
	struct ptx_statement *statement = APPEND(kernel->statements, kernel->statement_count);

	if (!statement)
		return -ENOMEM;
	statement->text.start = rest->start;
	statement->location = kernel->location_count - 1;
	statement->label = take_label(rest);
	if (!statement->label.start) {
		statement->operands = span__take_until(rest, ';');
		if (span__starts_with(statement->operands, "@"))
			statement->guard = span__take_word(&statement->operands);
		statement->opcode = span__take_word(&statement->operands);
	}
	statement->text.end = rest->start;
	statement->outer = statement->text;
	return 0;
}

static int read_directive(struct ptx_kernel *kernel, struct span *rest)
{
	struct span after = *rest;

	if (!span__is(span__take_word(&after), ".loc")) {
		span__take_until(rest, ';');
		return 0;
	}

	struct span *location = APPEND(kernel->locations, kernel->location_count);

	if (!location)
		return -ENOMEM;
	rest->start = after.start;
	*location = span__take_until(rest, '\n');
	return 0;
}

int ptx_kernel__parse(struct ptx_kernel *kernel, const struct ptx_module *module,
		      const struct ptx_entry *entry)
{
	struct span rest = entry->body;
	const char *scope_start = NULL;
	size_t first_in_scope = 0;
	size_t depth = 0;
	int result = 0;

	*kernel = (struct ptx_kernel){ .module = module, .entry = entry };
	for (ptx__skip_blank(&rest); result == 0 && span__length(rest); ptx__skip_blank(&rest)) {
		if (*rest.start == '{') {
			if (depth++ == 0) {
				scope_start = rest.start;
				first_in_scope = kernel->statement_count;
			}
			rest.start++;
		} else if (*rest.start == '}') {
			rest.start++;
			if (depth == 0 || --depth > 0)
				continue;
			for (size_t i = first_in_scope; i < kernel->statement_count; i++)
				kernel->statements[i].outer =
					(struct span){ scope_start, rest.start };
		} else {
			result = *rest.start == '.' ? read_directive(kernel, &rest)
						    : read_statement(kernel, &rest);
		}
	}
	return result;
}

void ptx_kernel__free(struct ptx_kernel *kernel)
{
	free(kernel->statements);
	free(kernel->locations);
	*kernel = (struct ptx_kernel){ 0 };
}

/* The last name before any template arguments: a member of a template has that of its class. */
static struct span plain_name(struct span symbol)
{
	struct span name = span__of("");

	if (!span__starts_with(symbol, "_Z"))
		return symbol;
	symbol.start += 2;
	for (;;) {
		while (span__length(symbol) && *symbol.start && strchr("NKL", *symbol.start))
			symbol.start++;

		size_t length = span__take_number(&symbol);

		if (length == 0 || length > span__length(symbol))
			return name;
		name = (struct span){ symbol.start, symbol.start + length };
		symbol.start += length;
	}
}

static struct span comma_field(struct span list, size_t index)
{
	while (index-- > 0)
		span__take_until(&list, ',');
	return span__trim(span__take_until(&list, ','));
}

/* A location reads "FILE LINE COLUMN, function_name LABEL, inlined_at FILE LINE COLUMN". */
static struct span location_value(struct span location, size_t index)
{
	struct span field = comma_field(location, index);

	span__take_word(&field);
	return field;
}

/*
 * The latest location before `end` that has this position and says where it was inlined. A callee
 * refers to its call only by position, and nvcc often leaves out the rest of a repeated location.
 */
static size_t find_inlined(const struct ptx_kernel *kernel, size_t end, struct span position)
{
	while (end-- > 0)
		if (span__equals(comma_field(kernel->locations[end], 0), position) &&
		    span__length(location_value(kernel->locations[end], 1)))
			return end;
	return PTX_NONE;
}

static bool prepend_name(const char *buffer, char **path, struct span symbol)
{
	struct span name = plain_name(symbol);

	if (span__length(name) >= (size_t)(*path - buffer))
		return false;
	*path -= span__length(name) + 1;
	**path = '/';
	memcpy(*path + 1, name.start, span__length(name));
	return true;
}

bool ptx_kernel__inlined_through(const struct ptx_kernel *kernel, size_t statement,
				 struct span pattern)
{
	char buffer[MAX_PATH_BYTES];
	char *path = buffer + sizeof(buffer);
	size_t index = kernel->statements[statement].location;

	if (index != PTX_NONE)
		index = find_inlined(kernel, index + 1, comma_field(kernel->locations[index], 0));
	while (index != PTX_NONE) {
		struct span location = kernel->locations[index];
		struct span symbol =
			ptx_module__string(kernel->module, location_value(location, 1));

		if (!prepend_name(buffer, &path, symbol))
			return false;
		index = find_inlined(kernel, index, location_value(location, 2));
	}
	return prepend_name(buffer, &path, kernel->entry->name) &&
	       span__matches((struct span){ path, buffer + sizeof(buffer) }, pattern);
}

/* Inline assembly repeats its labels, each time in braces of its own. */
static size_t branch_target(const struct ptx_kernel *kernel, const struct ptx_statement *branch)
{
	size_t target = PTX_NONE;

	for (size_t i = 0; i < kernel->statement_count; i++) {
		const struct ptx_statement *statement = &kernel->statements[i];

		if (statement->label.start && span__equals(statement->label, branch->operands) &&
		    (target == PTX_NONE || statement->outer.start == branch->outer.start))
			target = i;
	}
	return target;
}

static bool falls_through(const struct ptx_statement *statement)
{
	return statement->guard.start ||
	       !(ptx_statement__is(statement, "bra") || ptx_statement__is(statement, "ret") ||
		 ptx_statement__is(statement, "exit") || ptx_statement__is(statement, "trap"));
}

size_t ptx_kernel__successors(const struct ptx_kernel *kernel, size_t statement, size_t next[2])
{
	const struct ptx_statement *current = &kernel->statements[statement];
	size_t count = 0;

	if (falls_through(current) && statement + 1 < kernel->statement_count)
		next[count++] = statement + 1;
	if (ptx_statement__is(current, "bra")) {
		next[count] = branch_target(kernel, current);
		count += next[count] != PTX_NONE;
	}
	return count;
}

size_t ptx_kernel__predecessor(const struct ptx_kernel *kernel, size_t statement)
{
	struct span label = kernel->statements[statement].label;
	bool follows = statement > 0 && falls_through(&kernel->statements[statement - 1]);
	size_t found = follows ? statement - 1 : PTX_NONE;

	for (size_t i = 0; label.start && i < kernel->statement_count; i++) {
		const struct ptx_statement *branch = &kernel->statements[i];

		if (!ptx_statement__is(branch, "bra") || !span__equals(branch->operands, label))
			continue;
		if (found != PTX_NONE)
			return PTX_NONE;
		found = i;
	}
	return found;
}

bool *ptx_kernel__reachable(const struct ptx_kernel *kernel, size_t from, const bool *stops)
{
	bool *reached = calloc(kernel->statement_count, sizeof(*reached));
	size_t *pending = calloc(kernel->statement_count + 1, sizeof(*pending));
	size_t pending_count = 0;

	if (!reached || !pending) {
		free(reached);
		free(pending);
		return NULL;
	}
	pending[pending_count++] = from;
	while (pending_count > 0) {
		size_t next[2];
		size_t count = ptx_kernel__successors(kernel, pending[--pending_count], next);

		for (size_t i = 0; i < count; i++) {
			if (!reached[next[i]] && !stops[next[i]])
				pending[pending_count++] = next[i];
			reached[next[i]] = true;
		}
	}
	free(pending);
	return reached;
}

struct span ptx_statement__operand(const struct ptx_statement *statement, size_t index)
{
	return comma_field(statement->operands, index);
}

bool ptx_statement__is(const struct ptx_statement *statement, const char *name)
{
	struct span opcode = statement->opcode;

	return span__is(span__take_until(&opcode, '.'), name);
}
