#include "tests/attach/mock_cuda.h"

#include <string.h>

static const char *const names[] = {
	NULL,
	"cuStreamSynchronize",
	"cuLaunchKernelEx",
	"cuGraphClone",
	"cuGraphInstantiateWithFlags",
	"cuGraphDestroy",
	"cuGraphLaunch",
	"cuEventQuery",
};

enum { NAME_COUNT = sizeof(names) / sizeof(names[0]), INVALID_PARAMETER = 1 };

static cupti_callback *_Atomic subscribed;
static void *subscribed_user;
static _Atomic bool enabled[NAME_COUNT];

#pragma GCC visibility push(default)

int cuptiSubscribe(void **subscriber, cupti_callback *callback, void *user)
{
	if (subscribed)
		return CUPTI_HAS_SUBSCRIBER;
	subscribed_user = user;
	subscribed = callback;
	*subscriber = &subscribed_user;
	return 0;
}

int cuptiFinalize(void)
{
	subscribed = NULL;
	for (size_t id = 0; id < NAME_COUNT; id++)
		enabled[id] = false;
	return 0;
}

int cuptiUnsubscribe(void *subscriber)
{
	if (subscriber != &subscribed_user)
		return INVALID_PARAMETER;
	subscribed = NULL;
	return 0;
}

int cuptiEnableCallback(uint32_t enable, void *subscriber, uint32_t domain, uint32_t id)
{
	if (domain == CUPTI_DRIVER_DOMAIN)
		enabled[id] = enable;
	return subscriber == &subscribed_user ? 0 : INVALID_PARAMETER;
}

int cuptiGetCallbackName(uint32_t domain, uint32_t id, const char **name)
{
	if (domain != CUPTI_DRIVER_DOMAIN || !id || id >= NAME_COUNT)
		return INVALID_PARAMETER;
	*name = names[id];
	return 0;
}

#pragma GCC visibility pop

int mock_cupti__call(const char *name, const void *parameters, const char *kernel, int result)
{
	struct cupti_api_call call = { 0, name, parameters, &result, kernel, MOCK_CONTEXT };
	cupti_callback *callback = subscribed;
	uint32_t id = 1;

	while (strcmp(names[id], name) != 0)
		id++;
	for (; callback && enabled[id] && call.returned < 2; call.returned++)
		callback(subscribed_user, CUPTI_DRIVER_DOMAIN, id, &call);
	return result;
}

void mock_cupti__module_loaded(void)
{
	const struct cupti_resource resource = { MOCK_CONTEXT, NULL,
						 &(struct cupti_module){ 7, 4096 } };
	cupti_callback *callback = subscribed;

	if (callback)
		callback(subscribed_user, CUPTI_RESOURCE_DOMAIN, CUPTI_MODULE_LOADED, &resource);
}
