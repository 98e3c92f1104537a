/* Turns a plan into the CUDA source of its probes, and pastes their PTX into the module. */
#ifndef TRACER_PTX_SPLICE_H
#define TRACER_PTX_SPLICE_H

#include "tracer/ptx/plan.h"

#include <stdio.h>

/* To be compiled after probes.cuh. */
void ptx_splice__write_source(const struct ptx_plan *plan, FILE *out);

/* `probes` is what that source was compiled to. Returns 0 or a negative errno. */
int ptx_splice__write_module(const struct ptx_plan *plan, const struct ptx_module *module,
			     const struct ptx_module *probes, FILE *out, struct error_text *error);

#endif
