/* PCRE2, on bytes: users' text is not always valid UTF-8. */
#ifndef ANALYZER_COMMON_REGEX_H
#define ANALYZER_COMMON_REGEX_H

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

/* Prints why, if it returns NULL. */
pcre2_code *regex__compile(const char *expression);

#endif
