#include "tracer/attach/layers.h"

#include <errno.h>
#include <string.h>

static int parse_word(const char *word, size_t length)
{
	static const struct {
		const char *name;
		int layers;
	} words[] = {
		{ "api", ATTACH_API },	      { "1", ATTACH_API },
		{ "launch", ATTACH_LAUNCH },  { "2", ATTACH_LAUNCH },
		{ "device", ATTACH_DEVICE },  { "3", ATTACH_DEVICE },
		{ "all", ATTACH_ALL_LAYERS },
	};

	for (size_t i = 0; i < sizeof(words) / sizeof(words[0]); i++) {
		if (strlen(words[i].name) == length && !strncmp(word, words[i].name, length))
			return words[i].layers;
	}
	return -EINVAL;
}

int attach__parse_layers(const char *text, unsigned *layers)
{
	unsigned chosen = ATTACH_API;

	if (!strcmp(text, "none")) {
		*layers = 0;
		return 0;
	}
	do {
		size_t length = strcspn(text, ",");
		int named = parse_word(text, length);

		if (named < 0)
			return named;
		chosen |= (unsigned)named;
		text += length;
	} while (*text++);
	*layers = chosen;
	return 0;
}

const char *attach__layer_names(unsigned layers)
{
	if (!layers)
		return "none";
	if (layers & ATTACH_DEVICE)
		return layers & ATTACH_LAUNCH ? "api,launch,device" : "api,device";
	return layers & ATTACH_LAUNCH ? "api,launch" : "api";
}
