#include "error.h"

#include <epref/stream.h>

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

static _Thread_local char last_error[256];

void epref_set_error(const char *format, ...)
{
	int saved_errno = errno;
	va_list arguments;

	va_start(arguments, format);
	(void)vsnprintf(last_error, sizeof(last_error), format, arguments);
	va_end(arguments);
	errno = saved_errno;
}

const char *epref_last_error(void)
{
	return last_error;
}
