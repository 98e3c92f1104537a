/* The same probes at the same sites, but each record is printed, as people debug by hand. */
#include <eptrace/ordering.h>

#include <cstdio>

#define eptrace_store_record(cell, record)                                           \
	((void)(cell), printf("call %u event %u slot %lx word %u\n", (record)->call, \
			      (record)->kind, (record)->address, (record)->value))

#include "probes.cuh"
