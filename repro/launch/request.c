#include "repro/launch/request.h"

bool request__has(const struct request *request, const char *option)
{
	for (size_t i = 0; i < request->options.count; i++) {
		const char *word = request->options.argv[i];

		if (strcspn(word, "=") == strlen(option) &&
		    strncmp(word, option, strlen(option)) == 0)
			return true;
	}
	return false;
}
