#include "peers.h"

#include "error.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#define HOST_NAME_BYTES 64U

static uint64_t process_nonce;

static uint64_t random_bits(void)
{
	uint64_t bits;

	return getrandom(&bits, sizeof(bits), 0) == sizeof(bits) ? bits : eptrace_now();
}

static void draw_process_nonce(void)
{
	process_nonce = random_bits();
}

static void name_host(struct peer *own)
{
	int fd = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);

	(void)gethostname(own->host, HOST_NAME_BYTES);
	if (fd < 0)
		return;
	if (read(fd, own->host + HOST_NAME_BYTES, sizeof(own->host) - HOST_NAME_BYTES) < 0)
		own->host[HOST_NAME_BYTES] = '\0';
	close(fd);
}

int peers__allgather(const struct peers *peers, const void *mine, void *all, size_t bytes)
{
	int err = peers->network.allgather(peers->network.context, mine, all, bytes);

	return err ? FAIL(err < 0 ? err : -EIO, "the ranks could not reach each other") : 0;
}

int peers__introduce(struct peers *peers, const struct epref_stream *stream, struct peer own)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	int err;

	pthread_once(&once, draw_process_nonce);
	name_host(&own);
	memcpy(own.gpu, stream->gpu_address, sizeof(own.gpu));
	own.process = process_nonce;
	own.nonce = random_bits();
	own.pid = getpid();
	err = peers__allgather(peers, &own, peers->all, sizeof(own));
	for (uint32_t rank = 0; !err && rank < peers->network.rank_count; rank++) {
		if (peers->all[rank].transport != own.transport)
			err = FAIL(-EINVAL, "rank %u has another transport", rank);
	}
	return err;
}

int peers__poll_failures(const struct peers *peers, int err)
{
	int all[EPREF_MAX_RANKS];
	int network_err = peers__allgather(peers, &err, all, sizeof(err));

	if (err || network_err)
		return network_err;
	for (uint32_t rank = 0; rank < peers->network.rank_count; rank++) {
		if (all[rank])
			return FAIL(all[rank], "rank %u failed: %s", rank, strerror(-all[rank]));
	}
	return 0;
}

static const struct peer *peers__own(const struct peers *peers)
{
	return &peers->all[peers->network.rank];
}

bool peers__share_host(const struct peers *peers, uint32_t rank)
{
	const struct peer *own = peers__own(peers);

	return memcmp(own->host, peers->all[rank].host, sizeof(own->host)) == 0;
}

bool peers__share_process(const struct peers *peers, uint32_t rank)
{
	const struct peer *own = peers__own(peers);

	return own->process == peers->all[rank].process && own->pid == peers->all[rank].pid;
}

bool peers__share_gpu(const struct peers *peers, uint32_t rank)
{
	return peers__share_host(peers, rank) &&
	       strcmp(peers__own(peers)->gpu, peers->all[rank].gpu) == 0;
}

bool peers__span_hosts(const struct peers *peers)
{
	for (uint32_t rank = 0; rank < peers->network.rank_count; rank++) {
		if (!peers__share_host(peers, rank))
			return true;
	}
	return false;
}
