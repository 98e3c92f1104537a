#include "thread_network.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* Few, so that senders meet a full inbox. */
#define INBOX_MESSAGES 4U

struct message {
	void *data;
	size_t bytes;
};

struct member {
	struct hub *hub;
	struct epref_network network;
	pthread_t thread;
	int result;
	const void *offer;
	struct message inbox[INBOX_MESSAGES];
	uint32_t written;
	uint32_t read;
};

struct hub {
	pthread_barrier_t barrier;
	pthread_mutex_t lock;
	int (*rank_main)(const struct epref_network *network, void *argument);
	void *argument;
	struct member members[EPREF_MAX_RANKS];
};

static int allgather(void *context, const void *mine, void *all, size_t bytes)
{
	struct member *member = context;
	struct hub *hub = member->hub;

	member->offer = mine;
	pthread_barrier_wait(&hub->barrier);
	for (uint32_t rank = 0; rank < member->network.rank_count; rank++)
		memcpy((char *)all + rank * bytes, hub->members[rank].offer, bytes);
	pthread_barrier_wait(&hub->barrier);
	return 0;
}

static int send_message(void *context, uint32_t peer, const void *message, size_t bytes)
{
	struct hub *hub = ((struct member *)context)->hub;
	struct member *to = &hub->members[peer];
	void *copy = malloc(bytes);
	bool fits;

	if (!copy)
		return -ENOMEM;
	memcpy(copy, message, bytes);
	pthread_mutex_lock(&hub->lock);
	fits = to->written - to->read < INBOX_MESSAGES;
	if (fits)
		to->inbox[to->written++ % INBOX_MESSAGES] = (struct message){ copy, bytes };
	else
		free(copy);
	pthread_mutex_unlock(&hub->lock);
	return fits ? 0 : -EAGAIN;
}

static struct message take_message(struct member *member)
{
	struct message message = { NULL, 0 };

	pthread_mutex_lock(&member->hub->lock);
	if (member->read != member->written)
		message = member->inbox[member->read++ % INBOX_MESSAGES];
	pthread_mutex_unlock(&member->hub->lock);
	return message;
}

static int receive_message(void *context, void *buffer, size_t capacity)
{
	struct message message = take_message(context);
	bool fits = message.bytes <= capacity;

	if (message.data && fits)
		memcpy(buffer, message.data, message.bytes);
	free(message.data);
	return fits ? (int)message.bytes : -EMSGSIZE;
}

void thread_network__meet(const struct epref_network *network)
{
	pthread_barrier_wait(&((struct member *)network->context)->hub->barrier);
}

static void *run_member(void *argument)
{
	struct member *member = argument;

	member->result = member->hub->rank_main(&member->network, member->hub->argument);
	return NULL;
}

uint32_t thread_network__run(uint32_t rank_count,
			     int (*rank_main)(const struct epref_network *network, void *argument),
			     void *argument)
{
	struct hub hub = { .rank_main = rank_main, .argument = argument };
	uint32_t failures = 0;

	pthread_barrier_init(&hub.barrier, NULL, rank_count);
	pthread_mutex_init(&hub.lock, NULL);
	for (uint32_t rank = 0; rank < rank_count; rank++) {
		struct member *member = &hub.members[rank];

		member->hub = &hub;
		member->network = (struct epref_network){
			rank, rank_count, member, allgather, send_message, receive_message,
		};
		if (pthread_create(&member->thread, NULL, run_member, member))
			abort();
	}
	for (uint32_t rank = 0; rank < rank_count; rank++)
		pthread_join(hub.members[rank].thread, NULL);
	for (uint32_t rank = 0; rank < rank_count; rank++) {
		struct member *member = &hub.members[rank];

		failures += member->result != 0;
		while (member->read != member->written)
			free(take_message(member).data);
	}
	pthread_mutex_destroy(&hub.lock);
	pthread_barrier_destroy(&hub.barrier);
	return failures;
}
