#include "tracer/attach/shim/subscription.h"

#include "tracer/attach/cupti_library.h"
#include "tracer/attach/shim/callbacks.h"
#include "tracer/attach/shim/loader.h"
#include "tracer/attach/shim/settings.h"
#include "tracer/ring/say.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#define WITHOUT_CUPTI "; tracing goes on without the launch layer"

SHIM_EXPORT int cuptiSubscribe(void **subscriber, cupti_callback *callback, void *user);
SHIM_EXPORT int cuptiUnsubscribe(void *subscriber);
SHIM_EXPORT int cuptiFinalize(void);

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct cupti_library cupti;
static void *shared; /* the subscription, while we or the profiler need it */
static atomic_bool active;
static cupti_callback *_Atomic profiler;
static void *profiler_argument;

/* The profiler listens to other domains than the driver's, and enables them by itself. */
static void on_callback(void *unused, uint32_t domain, uint32_t id, const void *data)
{
	cupti_callback *guest = profiler;

	(void)unused;
	if (active)
		callbacks__handle(domain, id, data);
	if (guest && domain != CUPTI_DRIVER_DOMAIN)
		guest(profiler_argument, domain, id, data);
}

/* The copy that the process has already, if any: each copy believes that it is alone. */
static int load_cupti(void)
{
	if (cupti.subscribe)
		return 0;

	void *loaded = loader__find("cuptiGetCallbackName");
	void *handle = loaded ? dlopen(loader__path_of(loaded), RTLD_LAZY | RTLD_NOLOAD)
			      : cupti_library__open(loader__path_of(loader__find("ncclCommCount")));

	return handle && !cupti_library__resolve(&cupti, handle) ? 0 : CUPTI_NOT_INITIALIZED;
}

static int subscribe(void)
{
	void *subscriber = shared;
	int result = load_cupti();

	if (!result && !shared)
		result = cupti.subscribe(&subscriber, on_callback, NULL);
	if (!result)
		shared = subscriber;
	return result;
}

static void unsubscribe_if_unused(void)
{
	if (shared && !active && !profiler) {
		cupti.unsubscribe(shared);
		shared = NULL;
	}
}

static void start(void)
{
	pthread_mutex_lock(&lock);

	int result = subscribe();

	if (!result)
		result = callbacks__enable(&cupti, shared);
	active = !result;
	unsubscribe_if_unused();
	if (!cupti.subscribe)
		say("cannot find libcupti (" CUPTI_VARIABLE " can name it)" WITHOUT_CUPTI);
	else if (result == CUPTI_HAS_SUBSCRIBER)
		say("another tool holds CUPTI" WITHOUT_CUPTI);
	else if (result)
		say("CUPTI failed with error %d" WITHOUT_CUPTI, result);
	pthread_mutex_unlock(&lock);
}

void subscription__start(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, start);
}

bool subscription__is_active(void)
{
	return active;
}

static bool is_pytorch(const void *code)
{
	const char *path = loader__path_of(code);

	return strstr(path, "libtorch") || strstr(path, "libkineto");
}

static int share_with_profiler(void **subscriber, cupti_callback *callback, void *user)
{
	int result = profiler ? CUPTI_HAS_SUBSCRIBER : subscribe();

	if (result)
		return result;
	*subscriber = shared;
	profiler_argument = user;
	profiler = callback;
	return 0;
}

static int give_to_other_tool(void **subscriber, cupti_callback *callback, void *user)
{
	__typeof__(cuptiSubscribe) *next = loader__find("cuptiSubscribe");

	if (active && !profiler) {
		active = false;
		unsubscribe_if_unused();
		say("another tool has asked for CUPTI" WITHOUT_CUPTI);
	}
	return next ? next(subscriber, callback, user) : CUPTI_NOT_INITIALIZED;
}

/* If its subscription fails, PyTorch's profiler records nothing of the GPU. */
int cuptiSubscribe(void **subscriber, cupti_callback *callback, void *user)
{
	bool shares = settings__layers() && is_pytorch(callback);

	pthread_mutex_lock(&lock);

	int result = shares ? share_with_profiler(subscriber, callback, user)
			    : give_to_other_tool(subscriber, callback, user);

	pthread_mutex_unlock(&lock);
	return result;
}

int cuptiUnsubscribe(void *subscriber)
{
	__typeof__(cuptiUnsubscribe) *next = loader__find("cuptiUnsubscribe");

	pthread_mutex_lock(&lock);

	bool is_shared = shared && subscriber == shared;

	if (is_shared) {
		profiler = NULL;
		unsubscribe_if_unused();
	}
	pthread_mutex_unlock(&lock);
	if (is_shared)
		return 0;
	return next ? next(subscriber) : CUPTI_NOT_INITIALIZED;
}

/* The profiler may tear CUPTI down when it has finished, which would end our callbacks too. */
int cuptiFinalize(void)
{
	__typeof__(cuptiFinalize) *next = loader__find("cuptiFinalize");

	if (active || !next)
		return 0;
	profiler = NULL;
	shared = NULL;
	return next();
}
