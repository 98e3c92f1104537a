/* Status reports of NCCL's RAS in, as text or as JSON; out comes the table ras_ranks. */
#ifndef ANALYZER_READ_RAS_RAS_H
#define ANALYZER_READ_RAS_RAS_H

#include "analyzer/read/recorder/recorder.h"

#define RAS_FORM "a report of NCCL's RAS"

enum { RAS_MAX_REPORTS = 1000 }; /* in one file */

bool ras__recognize(struct input *input);
void ras__read(struct input *input);

/* Takes one report in text for the newest row of recorder_files, which is `file`. */
bool ras_text__take(struct input *input, int64_t file, struct span text);

#endif
