/* Command-line parsing that the programs share. Failures are printed here. */
#ifndef CLI_ARGUMENTS_H
#define CLI_ARGUMENTS_H

#include <getopt.h>
#include <stdbool.h>
#include <stdint.h>

enum { EXIT_USAGE = 2 };

/* What messages begin with, such as "eptrace analyze". */
void arguments__set_program(const char *name);

/* Prints the message and a pointer to --help. Returns EXIT_USAGE. */
int arguments__usage_error(const char *format, ...) __attribute__((format(printf, 1, 2)));

/*
 * getopt_long() with our messages: returns an option's value, -1 at the end, or '?' after an error.
 * With `stop_at_operand`, options end at the first argument that is none.
 */
int arguments__next(int argc, char **argv, const struct option *options, bool stop_at_operand);

bool arguments__integer(const char *option, const char *text, uint64_t min, uint64_t max,
			uint64_t *value);
bool arguments__seconds(const char *option, const char *text, double *value);

/* Bytes, or a number followed by K or M. */
bool arguments__size(const char *option, const char *text, uint64_t min, uint64_t max,
		     uint64_t *bytes);

/* `choices` ends with NULL. Returns the index of `text`, or -1. */
int arguments__choice(const char *option, const char *text, const char *const *choices);

#endif
