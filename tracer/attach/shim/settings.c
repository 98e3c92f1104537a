#include "tracer/attach/shim/settings.h"

#include "tracer/attach/layers.h"
#include "tracer/ptx/jit.h"
#include "tracer/ring/say.h"
#include "tracer/ring/session.h"

#include <eptrace/format.h>

#include <stdlib.h>

unsigned settings__layers(void)
{
	const char *session = getenv(SESSION_VARIABLE);
	const char *text = getenv(ATTACH_LAYERS_VARIABLE);
	unsigned layers = ATTACH_ALL_LAYERS;

	if (!session || !*session)
		return 0;
	if (text && *text && attach__parse_layers(text, &layers))
		SAY_ONCE(ATTACH_LAYERS_VARIABLE "=%s names no layers; using all", text);
	return layers;
}

uint64_t settings__jitter_seed(uint32_t rank)
{
	const char *text = getenv(PTX_JITTER_VARIABLE);
	uint64_t seed = text ? strtoull(text, NULL, 10) : 0;

	return (seed * EPTRACE_MAX_RANKS + rank + 1) * 0x9e3779b97f4a7c15ULL;
}
