/* Uses CUPTI as PyTorch's profiler does. */
#include "tests/attach/mock_cuda.h"

static void count(void *counter, uint32_t domain, uint32_t id, const void *data)
{
	(void)domain;
	(void)id;
	(void)data;
	++*(int *)counter;
}

int mock_torch__profile(void)
{
	void *subscriber;
	int callbacks = 0;

	if (cuptiSubscribe(&subscriber, count, &callbacks))
		return -1;
	mock_cuda__load_module();
	return cuptiUnsubscribe(subscriber) || cuptiFinalize() ? -1 : callbacks;
}
