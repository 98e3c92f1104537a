/* Finds CUPTI, and declares the part of its callback API that eptrace uses. */
#ifndef TRACER_ATTACH_CUPTI_LIBRARY_H
#define TRACER_ATTACH_CUPTI_LIBRARY_H

#include <stddef.h>
#include <stdint.h>

#define CUPTI_VARIABLE \
	"EPTRACE_CUPTI" /* the library's path, if it is in none of the usual places */

enum {
	CUPTI_NOT_INITIALIZED = 15,
	CUPTI_HAS_SUBSCRIBER = 39,
	CUPTI_DRIVER_DOMAIN = 1,
	CUPTI_RESOURCE_DOMAIN = 3,
	CUPTI_MODULE_LOADED = 6,
};

/* What a callback of the driver domain gets, once before the call and once after it. */
struct cupti_api_call {
	uint32_t returned;
	const char *name;
	const void *parameters;
	const int *result;
	const char *kernel_name;
	void *context;
};

struct cupti_module {
	uint32_t id;
	size_t bytes;
};

struct cupti_resource {
	void *context;
	void *stream;
	const struct cupti_module *module;
};

typedef void cupti_callback(void *user, uint32_t domain, uint32_t id, const void *data);

/* Each returns a CUptiResult. */
struct cupti_library {
	int (*subscribe)(void **subscriber, cupti_callback *callback, void *user);
	int (*unsubscribe)(void *subscriber);
	int (*enable)(uint32_t enable, void *subscriber, uint32_t domain, uint32_t id);
	int (*callback_name)(uint32_t domain, uint32_t id, const char **name);
};

/*
 * Loads CUPTI and returns its handle, or NULL. `nccl_path`, which may be "", is where NCCL lies: a
 * wheel of CUPTI beside it comes first, since that is the one that PyTorch would load.
 */
void *cupti_library__open(const char *nccl_path);

/* Returns 0, or -ENOSYS if a function is missing. */
int cupti_library__resolve(struct cupti_library *cupti, void *handle);

#endif
