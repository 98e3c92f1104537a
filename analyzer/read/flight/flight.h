/* A dump of PyTorch's Flight Recorder in, as a pickle or as JSON; out come the tables flight_*. */
#ifndef ANALYZER_READ_FLIGHT_FLIGHT_H
#define ANALYZER_READ_FLIGHT_FLIGHT_H

#include "analyzer/read/input/input.h"

/* Any pickle is recognized, so that a foreign one is refused as such. */
bool flight__recognize(struct input *input);
void flight__read(struct input *input);

#endif
