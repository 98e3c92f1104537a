/* Each option of eptrace-repro, and where in a request its value goes. */
#ifndef CLI_REPRO_OPTION_TABLE_H
#define CLI_REPRO_OPTION_TABLE_H

#include "repro/launch/request.h"

#include <getopt.h>

/* For getopt_long(). It has --help and --version too. */
const struct option *option_table__options(void);

/* `option` is one of the above; `text` is its value, if it takes one. Prints what is wrong. */
bool option_table__store(const struct option *option, const char *text, struct request *request);

#define OPTION_TABLE_FIRST_VALUE 256

#endif
