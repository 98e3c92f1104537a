/* What each kind of finding means. The text is docs/findings.md. */
#ifndef ANALYZER_REPORT_EXPLAIN_H
#define ANALYZER_REPORT_EXPLAIN_H

#include <stdbool.h>
#include <stdio.h>

/* Returns false if there is no such kind. */
bool explain__print(FILE *out, const char *kind);

void explain__list(FILE *out);

#endif
