/*
 * mock-job LOOKUP REPLICAS RANKS STEP...: a process for each rank, all taking the same steps.
 *
 * LOOKUP is how it finds libnccl_ep.so's functions: `handle` (dlsym on a private handle), `default`
 * (as the Python bindings do) or `linked`. A step is a call such as dA or rB, or is in steps[].
 */
#include "tests/attach/mock_cuda.h"
#include "tests/attach/mock_nccl_ep.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EXPERTS = 16, HIDDEN = 256, TOKENS = 3, MAX_TOKENS = 4, HANDLES = 3, GROUPS = 2 };

static struct {
	NCCL_EP_FUNCTIONS(NCCL_FUNCTION_POINTER)
} api;

static struct nccl_comm comm;
static struct nccl_ep_group *groups[GROUPS];
static struct nccl_ep_handle *handles[GROUPS][HANDLES];
static size_t group;
static void *graph;

static void need(bool condition, const char *what)
{
	if (condition)
		return;
	fprintf(stderr, "mock-job: %s failed\n", what);
	exit(EXIT_FAILURE);
}

#ifdef MOCK_LINKED
#define FIND(name, parameters) api.name = name;
#else
#define FIND(name, parameters) api.name = find(lookup, #name);

static void *find(const char *lookup, const char *name)
{
	bool by_handle = !strcmp(lookup, "handle");
	void *found = by_handle ? NULL : dlsym(RTLD_DEFAULT, name);

	if (!found)
		found = dlsym(dlopen("libnccl_ep.so", RTLD_NOW | (by_handle ? 0 : RTLD_GLOBAL)),
			      name);
	need(found, name);
	return found;
}
#endif

static struct nccl_ep_tensor tensor(uint32_t dtype, uint32_t dimensions, const size_t *sizes)
{
	return (struct nccl_ep_tensor){ NCCL_EP_TENSOR_HEAD, dimensions, dtype, .sizes = sizes };
}

/* A and B have top-k 2; C has 8, and so needs a larger buffer. */
static struct nccl_ep_handle *handle_named(char name)
{
	const struct nccl_ep_group_config config = {
		NCCL_EP_HEAD(config),	  .version = 1,	     .experts = EXPERTS,
		.max_tokens = MAX_TOKENS, .queue_pairs = 24, .max_token_bytes = 2 * HIDDEN,
	};
	const size_t sizes[] = { TOKENS, name == 'C' ? 8 : 2 };
	struct nccl_ep_tensor routing = tensor(NCCL_INT64, 2, sizes);
	struct nccl_ep_handle **handle = &handles[group][name - 'A'];

	if (!groups[group])
		need(!api.ncclEpCreateGroup(&groups[group], &comm, &config), "making a group");
	if (!*handle)
		need(!api.ncclEpCreateHandle(handle, groups[group], NCCL_EP_EXPERT_MAJOR, &routing,
					     NULL, NULL, NULL),
		     "making a handle");
	return *handle;
}

static int call(char letter, struct nccl_ep_handle *handle)
{
	const size_t token_sizes[] = { TOKENS, HIDDEN };
	const size_t received_sizes[] = { EXPERTS, MAX_TOKENS, HIDDEN };
	struct nccl_ep_tensor tokens = tensor(NCCL_BF16, 2, token_sizes);
	struct nccl_ep_tensor received = tensor(NCCL_BF16, 3, received_sizes);
	const struct nccl_ep_dispatch_inputs sent = { NCCL_EP_HEAD(sent), .tokens = &tokens };
	const struct nccl_ep_dispatch_outputs got = { NCCL_EP_HEAD(got), .tokens = &received };
	const struct nccl_ep_combine_tensors back = { NCCL_EP_HEAD(back), .tokens = &received };
	const struct nccl_ep_combine_tensors sum = { NCCL_EP_HEAD(sum), .tokens = &tokens };
	const struct nccl_ep_dispatch_config dispatch = { NCCL_EP_HEAD(dispatch),
							  .send_only = letter == 'D' };
	const struct nccl_ep_combine_config combine = { NCCL_EP_HEAD(combine),
							.send_only = letter == 'C' };

	if (letter == 'd' || letter == 'D')
		return api.ncclEpDispatch(handle, &sent, &got, NULL, &dispatch, NULL);
	if (letter == 'c' || letter == 'C')
		return api.ncclEpCombine(handle, &back, &sum, &combine, NULL);
	return api.ncclEpComplete(handle, NULL, NULL);
}

static void switch_group(void)
{
	group = !group;
}

/* Long enough for the shim's watcher to look in on the capture. */
static void end_capture(void)
{
	usleep(50000);
	graph = mock_cuda__end_capture();
}

static void replay(void)
{
	mock_cuda__replay(graph);
}

static void refused_call(void)
{
	need(api.ncclEpDispatch(handle_named('A'), NULL, NULL, NULL, NULL, NULL) ==
		     NCCL_INVALID_ARGUMENT,
	     "passing on a refusal");
}

static void other_kernel(void)
{
	mock_cuda__launch(&(struct mock_kernel){ .name = "grouped_gemm" }, NULL);
}

static void trap(void)
{
	mock_cuda__fail(719);
}

static void synchronize(void)
{
	mock_cuda__synchronize();
}

static void ignore_callback(void *user, uint32_t domain, uint32_t id, const void *data)
{
	(void)user;
	(void)domain;
	(void)id;
	(void)data;
}

static void other_tool(void)
{
	void *subscriber;

	need(!cuptiSubscribe(&subscriber, ignore_callback, NULL), "the other tool");
}

static void profile(void)
{
	need(mock_torch__profile() == 1, "the profiler");
}

static bool wait_for_children(void)
{
	bool all_well = true;
	int status;

	while (wait(&status) > 0)
		all_well = all_well && status == 0;
	return all_well;
}

static void call_in_child(void)
{
	if (fork() == 0)
		_exit(call('d', handle_named('A')));
	need(wait_for_children(), "the child");
}

static void await_input(void)
{
	while (getchar() != EOF)
		continue;
}

static void quit(void)
{
	exit(EXIT_SUCCESS);
}

static const struct {
	const char *name;
	void (*take)(void);
} steps[] = {
	{ "group", switch_group },
	{ "[", mock_cuda__begin_capture },
	{ "]", end_capture },
	{ "replay", replay },
	{ "refused", refused_call },
	{ "gemm", other_kernel },
	{ "module", mock_cuda__load_module },
	{ "stall", mock_cuda__stall },
	{ "trap", trap },
	{ "sync", synchronize },
	{ "tool", other_tool },
	{ "profile", profile },
	{ "fork", call_in_child },
	{ "await", await_input },
	{ "quit", quit },
};

static void take_step(const char *word)
{
	for (size_t i = 0; i < sizeof(steps) / sizeof(steps[0]); i++) {
		if (!strcmp(word, steps[i].name)) {
			steps[i].take();
			return;
		}
	}
	/* +A only makes the handle. */
	struct nccl_ep_handle *handle = handle_named(word[1]);

	need(word[0] == '+' || call(word[0], handle) == NCCL_SUCCESS, word);
}

static int run_rank(const char *lookup, char **words)
{
	(void)lookup;
	NCCL_EP_FUNCTIONS(FIND)
	while (*words)
		take_step(*words++);
	for (size_t i = 0; i < GROUPS; i++) {
		for (size_t j = 0; j < HANDLES; j++)
			api.ncclEpHandleDestroy(handles[i][j]);
		if (groups[i])
			api.ncclEpGroupDestroy(groups[i]);
	}
	return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
	need(argc > 3, "reading the arguments");

	int replicas = (int)strtol(argv[2], NULL, 10);
	int ranks = (int)strtol(argv[3], NULL, 10);

	for (int i = 0; i < replicas * ranks; i++) {
		comm = (struct nccl_comm){
			.start_magic = getenv("MOCK_NEW_NCCL") ? 0 : MOCK_COMM_MAGIC,
			.socket_magic = 0x6a09e667f3bcc908ULL,
			.hash = 0xbb67ae8584caa73bULL + (uint64_t)(i / ranks),
			.rank = i % ranks,
			.rank_count = ranks,
			.end_magic = MOCK_COMM_MAGIC,
		};
		if (fork() == 0)
			return run_rank(argv[1], argv + 4);
	}
	return wait_for_children() ? EXIT_SUCCESS : EXIT_FAILURE;
}
