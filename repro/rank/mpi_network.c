#include "repro/rank/mpi_network.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SENDS_IN_FLIGHT 256
#define LONGEST_NAP_MICROSECONDS 2000U

struct channel {
	MPI_Comm comm;
	MPI_Request sends[SENDS_IN_FLIGHT];
	void *sent[SENDS_IN_FLIGHT];
	/* A single receive is posted at a time, which keeps each peer's messages in order. */
	MPI_Request receive;
	char received[EPREF_MAX_MESSAGE_BYTES];
};

/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it does not know MPI_Test(). */

bool mpi_request__wait(MPI_Request *request, double seconds)
{
	double deadline = MPI_Wtime() + seconds;
	int done = 0;

	for (unsigned nap = 10; MPI_Test(request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS &&
				!done && MPI_Wtime() < deadline;) {
		usleep(nap);
		nap += nap < LONGEST_NAP_MICROSECONDS ? 10 : 0;
	}
	return done;
}

static int allgather(void *context, const void *mine, void *all, size_t bytes)
{
	struct channel *channel = context;
	MPI_Request request;

	MPI_Iallgather(mine, (int)bytes, MPI_BYTE, all, (int)bytes, MPI_BYTE, channel->comm,
		       &request);
	return mpi_request__wait(&request, INFINITY) ? 0 : -EIO;
}

static int send_message(void *context, uint32_t peer, const void *message, size_t bytes)
{
	struct channel *channel = context;

	for (int i = 0; i < SENDS_IN_FLIGHT; i++) {
		int is_free;

		MPI_Test(&channel->sends[i], &is_free, MPI_STATUS_IGNORE);
		if (!is_free)
			continue;
		free(channel->sent[i]);
		channel->sent[i] = malloc(bytes);
		if (!channel->sent[i])
			break;
		MPI_Isend(memcpy(channel->sent[i], message, bytes), (int)bytes, MPI_BYTE, (int)peer,
			  0, channel->comm, &channel->sends[i]);
		return 0;
	}
	return -EAGAIN;
}

static int receive_message(void *context, void *message, size_t capacity)
{
	struct channel *channel = context;
	MPI_Status status;
	int arrived, bytes;

	if (channel->receive == MPI_REQUEST_NULL)
		MPI_Irecv(channel->received, sizeof(channel->received), MPI_BYTE, MPI_ANY_SOURCE, 0,
			  channel->comm, &channel->receive);
	MPI_Test(&channel->receive, &arrived, &status);
	if (!arrived)
		return 0;
	MPI_Get_count(&status, MPI_BYTE, &bytes);
	if ((size_t)bytes > capacity)
		return -EMSGSIZE;
	memcpy(message, channel->received, (size_t)bytes);
	return bytes;
}

bool mpi_network__open(struct epref_network *network)
{
	struct channel *channel = calloc(1, sizeof(*channel));
	MPI_Request request;
	int rank, ranks;

	if (!channel)
		return false;
	MPI_Comm_idup(MPI_COMM_WORLD, &channel->comm, &request);
	mpi_request__wait(&request, INFINITY);
	MPI_Comm_rank(channel->comm, &rank);
	MPI_Comm_size(channel->comm, &ranks);
	channel->receive = MPI_REQUEST_NULL;
	for (int i = 0; i < SENDS_IN_FLIGHT; i++)
		channel->sends[i] = MPI_REQUEST_NULL;
	*network = (struct epref_network){
		.rank = (uint32_t)rank,
		.rank_count = (uint32_t)ranks,
		.context = channel,
		.allgather = allgather,
		.send = send_message,
		.receive = receive_message,
	};
	return true;
}

void mpi_network__close(struct epref_network *network)
{
	struct channel *channel = network->context;
	bool quiet = true;

	if (channel->receive != MPI_REQUEST_NULL) {
		MPI_Cancel(&channel->receive);
		quiet = mpi_request__wait(&channel->receive, 1);
	}
	for (int i = 0; i < SENDS_IN_FLIGHT && quiet; i++)
		quiet = mpi_request__wait(&channel->sends[i], 1);
	/* MPI keeps using the buffers of a message that no peer has taken. */
	if (!quiet)
		return;
	for (int i = 0; i < SENDS_IN_FLIGHT; i++)
		free(channel->sent[i]);
	MPI_Comm_free(&channel->comm);
	free(channel);
}

/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */
