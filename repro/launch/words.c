#include "repro/launch/words.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void words__add(struct words *words, const char *format, ...)
{
	char **argv = reallocarray(words->argv, words->count + 2, sizeof(*argv));
	va_list args;

	if (!argv) {
		words->incomplete = true;
		return;
	}
	words->argv = argv;
	va_start(args, format);
	if (vasprintf(&argv[words->count], format, args) < 0)
		words->incomplete = true;
	else
		words->count++;
	va_end(args);
	argv[words->count] = NULL;
}

void words__add_all(struct words *words, const struct words *more)
{
	words->incomplete |= more->incomplete;
	for (size_t i = 0; i < more->count; i++)
		words__add(words, "%s", more->argv[i]);
}

void words__release(struct words *words)
{
	for (size_t i = 0; i < words->count; i++)
		free(words->argv[i]);
	free(words->argv);
	*words = (struct words){ 0 };
}
