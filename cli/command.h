/* A subcommand of eptrace. cli/commands/NAME.c defines NAME_command, and the build lists it. */
#ifndef CLI_COMMAND_H
#define CLI_COMMAND_H

#include <stdbool.h>

struct command {
	const char *name;
	const char *summary; /* one line, for the list of commands */
	const char *help;    /* "Usage: ..." and the options; the man page is made from it too */
	int (*run)(int argc,
		   char **argv); /* argv[0] is the command's name; returns the exit status */
	bool foreign_arguments;	 /* only a lone --help or --version is ours */
};

#endif
