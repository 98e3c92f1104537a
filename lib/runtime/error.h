#ifndef LIB_RUNTIME_ERROR_H
#define LIB_RUNTIME_ERROR_H

/* Sets the text of epref_last_error(). */
void epref_set_error(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The same, with `error` as its value. */
#define FAIL(error, ...) (epref_set_error(__VA_ARGS__), (error))

#endif
