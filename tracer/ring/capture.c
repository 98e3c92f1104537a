#include "tracer/ring/capture.h"

#include <stdlib.h>

struct capture *capture__find(struct capture *list, uint64_t id)
{
	while (list && list->id != id)
		list = list->next;
	return list;
}

struct capture *capture__add(struct capture **list, uint64_t id, uint32_t graph)
{
	struct capture *capture = malloc(sizeof(*capture));

	if (capture) {
		*capture = (struct capture){ .next = *list, .id = id, .graph = graph };
		*list = capture;
	}
	return capture;
}

struct captured_step *capture__add_step(struct capture *capture)
{
	if (capture->count == capture->capacity) {
		size_t capacity = 2 * capture->capacity + 4;
		struct captured_step *steps =
			reallocarray(capture->steps, capacity, sizeof(*steps));

		if (!steps)
			return NULL;
		capture->steps = steps;
		capture->capacity = capacity;
	}
	return &capture->steps[capture->count++];
}

void capture__drop_call(struct capture *capture)
{
	while (capture->count) {
		if (capture->steps[--capture->count].event.kind == EPTRACE_CALL)
			return;
	}
}

void capture__remove(struct capture **list, uint64_t id)
{
	while (*list && (*list)->id != id)
		list = &(*list)->next;

	struct capture *capture = *list;

	if (capture) {
		*list = capture->next;
		free(capture->steps);
		free(capture);
	}
}
