#include "repro/model/calls.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

static uint32_t calls_since_send(const struct calls *calls, const struct calls_step *complete)
{
	uint32_t made = 0;

	for (uint32_t i = calls->count; i--;) {
		const struct calls_step *step = &calls->steps[i];

		if (!(step->phases & PROTOCOL_SEND))
			continue;
		if (step->handle == complete->handle)
			break;
		made += step->graph && step->graph != complete->graph ? step->replays : 1;
	}
	return made;
}

int calls__append(struct calls *calls, struct calls_step step)
{
	if (step.phases == PROTOCOL_RECV)
		step.calls_back = calls_since_send(calls, &step);
	/* The array is full whenever the count is a power of two. */
	if ((calls->count & (calls->count - 1)) == 0) {
		size_t capacity = calls->count ? 2 * (size_t)calls->count : 1;
		struct calls_step *steps = reallocarray(calls->steps, capacity, sizeof(*steps));

		if (!steps)
			return -ENOMEM;
		calls->steps = steps;
	}
	calls->steps[calls->count++] = step;
	if (!step.barrier && step.handle >= calls->handles)
		calls->handles = step.handle + 1;
	if (step.graph > calls->graphs)
		calls->graphs = step.graph;
	return 0;
}

void calls__release(struct calls *calls)
{
	free(calls->steps);
	*calls = (struct calls){ 0 };
}

static bool begins_graph(const struct calls *calls, const struct calls_step *step)
{
	return step->graph && (step == calls->steps || step[-1].graph != step->graph);
}

static bool ends_graph(const struct calls *calls, const struct calls_step *step)
{
	return step->graph &&
	       (step + 1 == calls->steps + calls->count || step[1].graph != step->graph);
}

struct calls_word calls_step__word(const struct calls_step *step)
{
	const char *verbs = step->phases == PROTOCOL_RECV   ? "rr"
			    : step->phases == PROTOCOL_SEND ? "DC"
							    : "dc";
	struct calls_word word = { ";" };

	if (step->barrier)
		return word;
	if (step->handle <= 'Z' - 'A')
		snprintf(word.text, sizeof(word.text), "%c%c", verbs[step->op],
			 'A' + (int)step->handle);
	else
		snprintf(word.text, sizeof(word.text), "%c%u", verbs[step->op], step->handle + 1);
	return word;
}

char *calls__text(const struct calls *calls)
{
	char *text = NULL;
	size_t bytes;
	FILE *out = open_memstream(&text, &bytes);

	if (!out)
		return NULL;
	for (uint32_t i = 0; i < calls->count; i++) {
		const struct calls_step *step = &calls->steps[i];

		fprintf(out, "%s%s", i ? " " : "", begins_graph(calls, step) ? "[" : "");
		fputs(calls_step__word(step).text, out);
		if (ends_graph(calls, step))
			fprintf(out, "]%u", step->replays);
	}
	if (fclose(out) == 0)
		return text;
	free(text);
	return NULL;
}

uint64_t calls__numbered(const struct calls *calls)
{
	uint64_t numbered = 0;

	for (uint32_t i = 0; i < calls->count; i++) {
		if (calls->steps[i].phases & PROTOCOL_SEND)
			numbered += calls->steps[i].graph ? calls->steps[i].replays : 1;
	}
	return numbered;
}

uint32_t calls__graph_length(const struct calls *calls, const struct calls_step *first)
{
	uint32_t length = 1;

	while (!ends_graph(calls, first + length - 1))
		length++;
	return length;
}

static const struct calls_step *following_step(struct calls_cursor *cursor)
{
	const struct calls *calls = cursor->calls;
	const struct calls_step *step = cursor->step;

	if (!step)
		return calls->steps;
	if (ends_graph(calls, step)) {
		if (++cursor->replay < step->replays) {
			while (!begins_graph(calls, step))
				step--;
			return step;
		}
		cursor->replay = 0;
	}
	if (step + 1 < calls->steps + calls->count)
		return step + 1;
	cursor->iteration++;
	return calls->steps;
}

const struct calls_step *calls_cursor__next(struct calls_cursor *cursor)
{
	if (cursor->iteration >= cursor->iters || !cursor->calls->count)
		return NULL;

	const struct calls_step *step = following_step(cursor);

	if (cursor->iteration >= cursor->iters)
		return NULL;
	cursor->step = step;
	cursor->begins_replay = begins_graph(cursor->calls, step);
	cursor->captures = cursor->begins_replay && !cursor->iteration && !cursor->replay;
	if (step->phases & PROTOCOL_SEND)
		cursor->calls_made++;
	cursor->call = cursor->calls_made - step->calls_back;
	return step;
}
