/* A fatbin of the reference library's kernels. */
#ifndef REPRO_LAUNCH_KERNEL_FILE_H
#define REPRO_LAUNCH_KERNEL_FILE_H

/* Returns its bytes, to free, or NULL with errno set: ENOEXEC if it is no whole fatbin. */
void *kernel_file__read(const char *path);

#endif
