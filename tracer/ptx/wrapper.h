/*
 * The stand-in for nvcc. It runs the user's nvcc with itself in the place of cicc, the step that
 * writes PTX, so that every kind of build goes as it always does.
 */
#ifndef TRACER_PTX_WRAPPER_H
#define TRACER_PTX_WRAPPER_H

#define PTX_CICC_NAME "cicc"

/* What the wrapper tells itself in cicc's place: the real cicc's folder, and one to work in. */
#define PTX_CICC_VARIABLE "EPTRACE_CICC_PATH"
#define PTX_WORK_VARIABLE "EPTRACE_NVCC_FOLDER"

/* The answers, in that folder: a line a module with the kernels probed and any shortfall; or why
 * not. */
#define PTX_COUNTS_FILE "counts"
#define PTX_REFUSAL_FILE "refusal"

/* `tree` is the folder that eptrace is installed in. Both return an exit status. */
int ptx_wrapper__run_as_nvcc(const char *tree, char **argv);
int ptx_wrapper__run_as_cicc(const char *tree, char **argv);

#endif
