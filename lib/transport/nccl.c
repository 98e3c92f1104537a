#include "nccl.h"

#include "lib/runtime/error.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>

/* The little of NCCL 2's stable ABI that is needed, so that building takes no nccl.h. */
enum { NCCL_BYTE = 0 };

struct nccl_id {
	char bytes[128];
};

struct nccl_api {
	int (*GetUniqueId)(struct nccl_id *id);
	int (*CommInitRank)(void **communicator, int ranks, struct nccl_id id, int rank);
	int (*CommAbort)(void *communicator);
	int (*GroupStart)(void);
	int (*GroupEnd)(void);
	int (*Send)(const void *from, size_t count, int type, int peer, void *communicator,
		    void *stream);
	int (*Recv)(void *to, size_t count, int type, int peer, void *communicator, void *stream);
	const char *(*GetErrorString)(int result);
};

struct nccl_link {
	struct nccl_api api;
	struct epref_stream *stream;
	void *communicator;
};

static int nccl_link__check(const struct nccl_link *link, int result, const char *what)
{
	return result ? FAIL(-EIO, "%s: %s", what, link->api.GetErrorString(result)) : 0;
}

static int nccl_api__load(struct nccl_api *api)
{
	const char *path = secure_getenv("EPREF_NCCL_LIBRARY");
	void *library = dlopen(path && *path ? path : "libnccl.so.2", RTLD_NOW);

#define RESOLVE(name) (api->name = dlsym(library, "nccl" #name))
	if (library && RESOLVE(GetUniqueId) && RESOLVE(CommInitRank) && RESOLVE(CommAbort) &&
	    RESOLVE(GroupStart) && RESOLVE(GroupEnd) && RESOLVE(Send) && RESOLVE(Recv) &&
	    RESOLVE(GetErrorString))
		return 0;
#undef RESOLVE
	return FAIL(-ENOENT, "the nccl transport needs NCCL (set EPREF_NCCL_LIBRARY): %s",
		    dlerror());
}

/* NCCL refuses two ranks on one GPU unless it is told to allow them. */
static void allow_shared_gpu(const struct peers *peers)
{
	for (uint32_t rank = 0; rank < peers->network.rank_count; rank++) {
		if (rank != peers->network.rank && peers__share_gpu(peers, rank))
			(void)setenv("NCCL_MULTI_RANK_GPU_ENABLE", "1", 0);
	}
}

static int nccl_link__connect(struct nccl_link *link, const struct peers *peers)
{
	const struct epref_network *network = &peers->network;
	struct nccl_id all[EPREF_MAX_RANKS];
	struct nccl_id own = { 0 };
	int err;

	allow_shared_gpu(peers);
	err = peers__agree(peers, nccl_api__load(&link->api));
	if (err)
		return err;
	if (network->rank == 0)
		err = nccl_link__check(link, link->api.GetUniqueId(&own), "ncclGetUniqueId");
	err = peers__agree(peers, err);
	if (!err)
		err = peers__allgather(peers, &own, all, sizeof(own));
	if (err)
		return err;
	err = link->api.CommInitRank(&link->communicator, (int)network->rank_count, all[0],
				     (int)network->rank);
	return peers__agree(peers, nccl_link__check(link, err, "ncclCommInitRank"));
}

int nccl_link__open(struct epref_stream *stream, const struct peers *peers, struct nccl_link **link)
{
	struct nccl_link *opened = calloc(1, sizeof(*opened));
	int err;

	if (!opened)
		return peers__agree(peers, FAIL(-ENOMEM, "no memory for the nccl transport"));
	opened->stream = stream;
	err = nccl_link__connect(opened, peers);
	if (err)
		nccl_link__close(opened);
	else
		*link = opened;
	return err;
}

/* Aborts, since ncclCommDestroy waits for peers that may be dead. */
void nccl_link__close(struct nccl_link *link)
{
	if (link && link->communicator)
		link->api.CommAbort(link->communicator);
	free(link);
}

/* Swaps piece `peer` of the array at `from` for the peer's, which lands in the array at `to`. */
static int nccl_link__swap(struct nccl_link *link, const struct launch_args *args, size_t from,
			   size_t to, size_t piece_bytes)
{
	void *stream = link->stream->native;
	int result = 0;

	for (uint32_t peer = 0; !result && peer < args->call.ranks; peer++) {
		char *piece = args->window + peer * piece_bytes;

		result = link->api.Send(piece + from, piece_bytes, NCCL_BYTE, (int)peer,
					link->communicator, stream);
		if (!result)
			result = link->api.Recv(piece + to, piece_bytes, NCCL_BYTE, (int)peer,
						link->communicator, stream);
	}
	return result;
}

int nccl_link__exchange(struct nccl_link *link, const struct launch_args *args)
{
	const struct window_layout *offsets = &args->offsets;
	size_t headers = header_offset(args, 0);
	int result = link->api.GroupStart();
	int end_result;

	if (result)
		return nccl_link__check(link, result, "ncclGroupStart");
	result = nccl_link__swap(link, args, offsets->staging, offsets->receive,
				 row_offset(args, args->max_tokens));
	if (!result && launch_args__has_headers(args))
		result = nccl_link__swap(link, args, offsets->staging + headers,
					 offsets->receive + headers,
					 (size_t)args->max_tokens * args->header_bytes);
	/* The counts land in the first bank of slots. */
	if (!result && args->call.op == PROTOCOL_DISPATCH)
		result = nccl_link__swap(link, args, counts_offset(args, args->rank), 0,
					 sizeof(uint32_t));
	end_result = link->api.GroupEnd();
	return nccl_link__check(link, result ? result : end_result, "ncclSend and ncclRecv");
}
