#ifndef LIB_CUDA_IMAGES_H
#define LIB_CUDA_IMAGES_H

/* The fatbin of a built-in protocol's kernels, or NULL. */
const void *builtin_kernel_image(const char *protocol);

#endif
