/*
 * mock-job LOOKUP REPLICAS RANKS STEP...: a process for each rank, all taking the same steps.
 *
 * LOOKUP is how it finds libnccl_ep.so's functions: `handle` (dlsym on a private handle), `default`
 * (as the Python bindings do) or `linked`. A step is a call such as dA or rB, or is in steps[].
 * With 2: in front, only rank 2 takes it, and with !2: all the others.
 */
#include "tests/attach/mock_nccl_ep.h"
#include "tests/attach/mock_runtime.h"

#include <dlfcn.h>
#include <eptrace/job.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EXPERTS = 16, HIDDEN = 256, TOKENS = 3, MAX_TOKENS = 4, HANDLES = 3, GROUPS = 2 };

static struct {
	NCCL_EP_FUNCTIONS(NCCL_FUNCTION_POINTER)
} apis[GROUPS], *api = apis;

static struct nccl_comm comm;
static struct nccl_ep_group *groups[GROUPS];
static struct nccl_ep_handle *handles[GROUPS][HANDLES];
static size_t group;

static void need(bool condition, const char *what)
{
	if (condition)
		return;
	fprintf(stderr, "mock-job: %s failed\n", what);
	exit(EXIT_FAILURE);
}

#ifdef MOCK_LINKED
#define FIND(name, parameters) api->name = name;
#else
#define FIND(name, parameters) api->name = find(lookup, #name);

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
		NCCL_EP_HEAD(config),
		.version = 1,
		.experts = EXPERTS,
		.max_tokens = MAX_TOKENS,
		.queue_pairs = 24,
		.max_token_bytes = 2 * HIDDEN,
		.algorithm = getenv("MOCK_HIGH_THROUGHPUT") ? NCCL_EP_HIGH_THROUGHPUT
							    : NCCL_EP_LOW_LATENCY,
	};
	const size_t sizes[] = { TOKENS, name == 'C' ? 8 : 2 };
	struct nccl_ep_tensor routing = tensor(NCCL_INT64, 2, sizes);
	struct nccl_ep_handle **handle = &handles[group][name - 'A'];

	if (!groups[group])
		need(!api->ncclEpCreateGroup(&groups[group], &comm, &config), "making a group");
	if (!*handle)
		need(!api->ncclEpCreateHandle(handle, groups[group], NCCL_EP_EXPERT_MAJOR, &routing,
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
		return api->ncclEpDispatch(handle, &sent, &got, NULL, &dispatch, NULL);
	if (letter == 'c' || letter == 'C')
		return api->ncclEpCombine(handle, &back, &sum, &combine, NULL);
	return api->ncclEpComplete(handle, NULL, NULL);
}

static void switch_group(void)
{
	group = !group;
	api = &apis[group];
}

/* From now on the second group belongs to another copy of the library. */
static void load_second_copy(void)
{
	void *library = dlopen(getenv("MOCK_SECOND_COPY"), RTLD_NOW);

#define FIND_IN_COPY(name, parameters) apis[1].name = dlsym(library, #name);
	NCCL_EP_FUNCTIONS(FIND_IN_COPY)
}

static void refused_call(void)
{
	need(api->ncclEpDispatch(handle_named('A'), NULL, NULL, NULL, NULL, NULL) ==
		     NCCL_INVALID_ARGUMENT,
	     "passing on a refusal");
}

static void mask_last_rank(void)
{
	int active[EPTRACE_MAX_RANKS];

	for (int peer = 0; peer < comm.rank_count; peer++)
		active[peer] = peer < comm.rank_count - 1;
	need(!api->ncclEpMaskUpdate(groups[group], active, NULL), "masking");
}

static void update_handle(void)
{
	const size_t sizes[] = { TOKENS, 2 };
	const struct nccl_ep_tensor routing = tensor(NCCL_INT64, 2, sizes);

	need(!api->ncclEpUpdateHandle(handle_named('A'), &routing, NULL, NULL), "updating");
}

static struct mock_kernel gemm = { .name = "grouped_gemm" };

static void launch_gemm(void)
{
	mock_runtime__launch(&gemm, NULL);
}

/* As when the driver gives an unloaded kernel's handle to the next. */
static void rename_gemm(void)
{
	gemm.name = "other_gemm";
}

static void launch_linked(void)
{
	static const struct mock_kernel kernel = { .name = "linked_kernel" };

	cuLaunchKernelEx(&(struct mock_launch_config){ 0 }, &kernel, NULL, NULL);
}

static void launch_looked_up(void)
{
	static const struct mock_kernel kernel = { .name = "looked_up_kernel" };
	__typeof__(cuLaunchKernelEx) *launch =
		dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuLaunchKernelEx");

	launch(&(struct mock_launch_config){ 0 }, &kernel, NULL, NULL);
}

static void spin(void)
{
	static const struct mock_kernel kernel = { .name = "spin_for_ever", .spins = true };

	mock_runtime__launch(&kernel, NULL);
}

/* The kernel of docs/adapters.md, with one argument too many if MOCK_NEW_BUILD is set. */
static void exchange(void)
{
	static struct mock_kernel kernel = { "_Z8exchangePjPKS_iiji",
					     .parameter_bytes = { 8, 8, 4, 4, 4, 4 } };
	static uint32_t flags[2 * EPTRACE_MAX_RANKS];
	static uint32_t epoch;
	uint32_t *own = flags;
	int hidden = comm.rank == 1 && getenv("MOCK_OTHER_HIDDEN") ? 2 * HIDDEN : HIDDEN;

	epoch++;
	kernel.parameter_bytes[6] = getenv("MOCK_NEW_BUILD") ? 4 : 0;
	mock_runtime__launch(&kernel, (void *[]){ (void *)&own, (void *)&own, &comm.rank,
						  &comm.rank_count, &epoch, &hidden, &hidden });
}

static void all_reduce(void)
{
	mock_nccl__collective(&comm, "AllReduce");
}

static void all_gather(void)
{
	mock_nccl__collective(&comm, "AllGather");
}

static void broadcast(void)
{
	mock_nccl__collective(&comm, "Broadcast");
}

static void gather_by_broadcasts(void)
{
	mock_nccl__gather_by_broadcasts(&comm);
}

static void pause_2s(void)
{
	sleep(2);
}

static void trap(void)
{
	mock_cuda__fail(719);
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
	if (fork() == 0) {
		launch_gemm();
		_exit(call('d', handle_named('A')));
	}
	need(wait_for_children(), "the child");
}

static void await_input(void)
{
	while (getchar() != EOF)
		continue;
}

static int64_t step, layer;

static void next_step(void)
{
	eptrace__mark("step", ++step);
	layer = 0;
}

static void next_layer(void)
{
	eptrace__mark("layer", ++layer);
}

static void output_right(void)
{
	eptrace__output_checked(true);
}

static void output_wrong(void)
{
	eptrace__output_checked(false);
}

/* Returns while the shim's marker is putting a mark behind the kernel. */
static void launch_and_await_marker(void)
{
	mock_cuda__slow_down_next_event();
	launch_gemm();
	mock_cuda__await_slow_event();
}

static void join_capture_while_marked(void)
{
	mock_runtime__switch_stream();
	launch_and_await_marker();
	mock_runtime__join_capture();
	usleep(2 * MOCK_SLOW_EVENT_US);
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
	{ "copy", load_second_copy },
	{ "[", mock_runtime__begin_capture },
	{ "[joined", join_capture_while_marked },
	{ "[aside]", mock_runtime__capture_aside },
	{ "marked-gemm", launch_and_await_marker },
	{ "]", mock_runtime__instantiate_clone },
	{ "]child", mock_runtime__instantiate_as_child },
	{ "]update", mock_runtime__update },
	{ "disable", mock_runtime__disable_first_node },
	{ "replay", mock_runtime__replay },
	{ "refused", refused_call },
	{ "mask", mask_last_rank },
	{ "update", update_handle },
	{ "gemm", launch_gemm },
	{ "rename", rename_gemm },
	{ "linked", launch_linked },
	{ "looked-up", launch_looked_up },
	{ "spin", spin },
	{ "exchange", exchange },
	{ "all-reduce", all_reduce },
	{ "all-gather", all_gather },
	{ "broadcast", broadcast },
	{ "broadcasts", gather_by_broadcasts },
	{ "pause", pause_2s },
	{ "stream", mock_runtime__switch_stream },
	{ "module", mock_runtime__load_module },
	{ "unload", mock_runtime__unload_module },
	{ "stall", mock_cuda__stall },
	{ "trap", trap },
	{ "sync", mock_runtime__synchronize },
	{ "fork", call_in_child },
	{ "await", await_input },
	{ "step", next_step },
	{ "layer", next_layer },
	{ "right", output_right },
	{ "wrong", output_wrong },
	{ "quit", quit },
};

static void take_step(const char *word)
{
	const char *colon = strchr(word, ':');
	bool others = word[0] == '!';

	if (colon && (strtol(word + others, NULL, 10) == comm.rank) == others)
		return;
	word = colon ? colon + 1 : word;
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
	apis[1] = apis[0];
	while (*words)
		take_step(*words++);
	for (size_t i = 0; i < GROUPS; i++) {
		for (size_t j = 0; groups[i] && j < HANDLES; j++)
			apis[i].ncclEpHandleDestroy(handles[i][j]);
		if (groups[i])
			apis[i].ncclEpGroupDestroy(groups[i]);
	}
	mock_nccl__finalize();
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
