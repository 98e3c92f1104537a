/* Why the model will not do what it was asked, in words for the user. */
#ifndef REPRO_MODEL_REFUSAL_H
#define REPRO_MODEL_REFUSAL_H

struct refusal {
	char text[512];
};

/* Returns -EINVAL. Control characters in the text are replaced. */
int refusal__set(struct refusal *refusal, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

#endif
