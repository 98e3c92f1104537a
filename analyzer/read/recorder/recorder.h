/*
 * What the readers of other recorders' files share. They fill the tables of schema.sql, and the
 * rules in analyzer/rules/gather_recorders take it from there.
 */
#ifndef ANALYZER_READ_RECORDER_RECORDER_H
#define ANALYZER_READ_RECORDER_RECORDER_H

#include "analyzer/read/input/input.h"
#include "base/span.h"

enum { RECORDER_MAX_MIB = 64, RECORDER_MAX_RANKS = 4096 };

/* The first few kilobytes of an input's text, less its byte-order mark and leading blanks. */
struct span recorder__head(struct input *input);

/* Reads all of an input. Returns false, having warned, if it is cut or beyond the limit. */
bool recorder__load(struct input *input, const char *form, struct text_file *file);

/* Adds the row of recorder_files that the next rows belong to, and returns its id. */
int64_t recorder__add_file(struct input *input, const char *source);

/* Takes that row and those that belong to it away again, and warns. Returns false. */
bool recorder__refuse(struct input *input, const char *form, const char *reason);

/*
 * Runs a script that finds `json` and the file's id in the table `document`. A script refuses its
 * input by putting the reason into `document.refusal`. Returns false if it was refused.
 */
bool recorder__take_json(struct input *input, const char *form, struct span json,
			 const char *script);

#endif
