#include "tracer/ring/say.h"

#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

char *say__make_printable(char *text)
{
	for (unsigned char *c = (unsigned char *)text; *c; c++) {
		bool c1_in_utf8 = c[0] == 0xc2 && c[1] >= 0x80 && c[1] < 0xa0;

		if (c1_in_utf8)
			c[1] = '?';
		if (c1_in_utf8 || *c < ' ' || *c == 0x7f)
			*c = '?';
	}
	return text;
}

void say(const char *format, ...)
{
	char message[PATH_MAX];
	int saved_errno = errno;
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	fprintf(stderr, "eptrace: %s\n", say__make_printable(message));
	errno = saved_errno;
}
