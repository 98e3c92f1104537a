/* Undoes compression and text encodings, which are told by content. */
#ifndef ANALYZER_LOG_DECODE_H
#define ANALYZER_LOG_DECODE_H

#include "analyzer/log/stream.h"

/* Stacks decoders on `*stream` until it yields plain bytes. Returns 0 or -ENOMEM. */
int decode__stack(struct stream **stream);

#endif
