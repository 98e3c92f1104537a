#include "cli/recorded_calls.h"
int recorded_calls__read(struct recorded_calls *r, char *const *p, int c){(void)r;(void)p;return c;}
