/* What a process was doing when its ring was saved. */
#ifndef TRACER_SUPERVISOR_NOTES_H
#define TRACER_SUPERVISOR_NOTES_H

#include <stdio.h>
#include <sys/types.h>

/* Its threads and descendants, by name alone: command lines hold paths and secrets. */
void notes__describe_process(FILE *out, pid_t pid);

#endif
