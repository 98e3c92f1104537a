/* PCRE2, on bytes: logs are not always valid UTF-8. */
#ifndef ANALYZER_LOG_REGEX_H
#define ANALYZER_LOG_REGEX_H

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <stdbool.h>

enum { REGEX_MAX_GROUPS = 16 };

/* Prints why, if it returns NULL. */
pcre2_code *regex__compile(const char *expression);

/*
 * The expression for a pattern's format, to free, or NULL. A `tearable` one matches as far as the
 * line goes once the first field is there, and sets its group `whole` if it got to the last.
 */
char *regex__from_format(const char *format, bool tearable);

#endif
