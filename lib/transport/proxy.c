#include "proxy.h"

#include "lib/runtime/error.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define PUTS_PER_REQUEST (sizeof(((struct proxy_request *)0)->puts) / sizeof(struct proxy_put))
#define IDLE_ROUNDS_BEFORE_NAPS 64U
#define NAP_NS 200000
#define FLUSH_LIMIT_NS 1000000000ULL
#define SETTLE_LIMIT_NS 30000000000ULL

/* A signal for this slot is a marker: it only says that all before it has arrived. */
#define MARKER_SLOT UINT32_MAX

enum packet_kind { PACKET_PUT, PACKET_SIGNAL };

struct packet_head {
	uint32_t kind;
	uint32_t source;
	uint32_t call;
	uint32_t value;
	uint64_t target; /* an offset in the window, or a slot */
};

struct packet {
	struct packet_head head;
	char data[EPREF_MAX_MESSAGE_BYTES - sizeof(struct packet_head)];
};

/* How far the oldest request for a peer has come: a busy peer must not hold up the others. */
struct cursor {
	bool taken;
	uint32_t put;
	uint64_t put_bytes_sent;
};

struct proxy {
	struct proxy_setup setup;
	pthread_t thread;
	bool stopping;
	uint32_t settlings;	   /* calls of proxy__settle() */
	uint32_t markers_received; /* each call makes every rank send one */
	struct cursor cursors[EPREF_MAX_RANKS];
	struct packet packet;
};

static void proxy__trace(const struct proxy *proxy, enum eptrace_host_kind kind, uint32_t call,
			 struct eptrace_proxy_step step)
{
	struct eptrace_host_event event = { .kind = kind, .call = call, .body.proxy = step };

	if (step.slot != MARKER_SLOT)
		eptrace_ring__event(proxy->setup.ring, &event);
}

/* The release orders a signal behind the puts that came before it. */
static void proxy__deliver(struct proxy *proxy, size_t packet_bytes)
{
	const struct proxy_setup *setup = &proxy->setup;
	const struct packet_head *head = &proxy->packet.head;
	size_t bytes = packet_bytes - sizeof(*head);

	if (head->source >= setup->network->rank_count)
		return;
	if (head->kind == PACKET_PUT) {
		if (head->target <= setup->window_bytes &&
		    bytes <= setup->window_bytes - head->target)
			memcpy(setup->window + head->target, proxy->packet.data, bytes);
	} else if (head->target == MARKER_SLOT) {
		__atomic_fetch_add(&proxy->markers_received, 1, __ATOMIC_RELEASE);
	} else if (head->target < (uint64_t)PROTOCOL_BANKS * setup->network->rank_count) {
		/* First, so that it is there whenever a poll has seen the signal. */
		proxy__trace(proxy, EPTRACE_PROXY_DELIVERED, head->call,
			     (struct eptrace_proxy_step){ head->source, (uint32_t)head->target,
							  head->value });
		__atomic_fetch_add((uint32_t *)setup->window + head->target, head->value,
				   __ATOMIC_RELEASE);
		__atomic_store_n(&setup->queues[head->source].call_delivered, head->call,
				 __ATOMIC_RELEASE);
	}
}

/* Returns 0, -EAGAIN, or the error of a network that has lost the packet. */
static int proxy__transmit(struct proxy *proxy, uint32_t peer, size_t data_bytes)
{
	const struct epref_network *network = proxy->setup.network;
	size_t bytes = sizeof(proxy->packet.head) + data_bytes;

	proxy->packet.head.source = network->rank;
	if (peer != network->rank)
		return network->send(network->context, peer, &proxy->packet, bytes);
	proxy__deliver(proxy, bytes);
	return 0;
}

static int proxy__send_puts(struct proxy *proxy, uint32_t peer, const struct proxy_request *request)
{
	struct cursor *cursor = &proxy->cursors[peer];

	for (; cursor->put < PUTS_PER_REQUEST; cursor->put++, cursor->put_bytes_sent = 0) {
		const struct proxy_put *put = &request->puts[cursor->put];

		while (cursor->put_bytes_sent < put->bytes) {
			size_t bytes = put->bytes - cursor->put_bytes_sent;
			int err;

			if (bytes > sizeof(proxy->packet.data))
				bytes = sizeof(proxy->packet.data);
			proxy->packet.head = (struct packet_head){
				.kind = PACKET_PUT,
				.target = put->to + cursor->put_bytes_sent,
			};
			memcpy(proxy->packet.data,
			       proxy->setup.window + put->from + cursor->put_bytes_sent, bytes);
			err = proxy__transmit(proxy, peer, bytes);
			if (err)
				return err;
			cursor->put_bytes_sent += bytes;
		}
	}
	return 0;
}

static bool proxy__loses_signal(const struct proxy *proxy, uint32_t peer, uint32_t call)
{
	const struct epref_network *network = proxy->setup.network;
	const struct epref_faults *faults = proxy->setup.faults;

	return faults->kind == EPREF_DROP_AFTER_PROXY && faults->rank == network->rank &&
	       faults->call == call && peer == (network->rank + 1) % network->rank_count;
}

static int proxy__send_request(struct proxy *proxy, uint32_t peer,
			       const struct proxy_request *request)
{
	struct eptrace_proxy_step step = { peer, request->slot, request->value };
	int err;

	if (!proxy->cursors[peer].taken)
		proxy__trace(proxy, EPTRACE_PROXY_TAKEN, request->call, step);
	proxy->cursors[peer].taken = true;
	err = proxy__send_puts(proxy, peer, request);
	if (!err && !proxy__loses_signal(proxy, peer, request->call)) {
		proxy->packet.head = (struct packet_head){
			.kind = PACKET_SIGNAL,
			.call = request->call,
			.value = request->value,
			.target = request->slot,
		};
		err = proxy__transmit(proxy, peer, 0);
	}
	if (!err)
		proxy__trace(proxy, EPTRACE_PROXY_SENT, request->call, step);
	return err;
}

enum activity { IDLE = 0, PROGRESSED = 1, BLOCKED = 2 };

static enum activity proxy__serve_queue(struct proxy *proxy, uint32_t peer)
{
	struct proxy_queue *queue = &proxy->setup.queues[peer];
	uint32_t taken = queue->taken;

	if (__atomic_load_n(&queue->posted, __ATOMIC_ACQUIRE) == taken)
		return IDLE;
	if (proxy__send_request(proxy, peer, &queue->requests[taken % PROXY_QUEUE_DEPTH]) ==
	    -EAGAIN)
		return BLOCKED;
	proxy->cursors[peer] = (struct cursor){ 0 };
	__atomic_store_n(&queue->taken, taken + 1, __ATOMIC_RELEASE);
	return PROGRESSED;
}

/* Returns the activities, or-ed. */
static unsigned int proxy__serve(struct proxy *proxy)
{
	const struct epref_network *network = proxy->setup.network;
	unsigned int activity = IDLE;
	int bytes;

	for (uint32_t peer = 0; peer < network->rank_count; peer++)
		activity |= proxy__serve_queue(proxy, peer);
	while ((bytes = network->receive(network->context, &proxy->packet,
					 sizeof(proxy->packet))) >=
	       (int)sizeof(struct packet_head)) {
		proxy__deliver(proxy, bytes);
		activity |= PROGRESSED;
	}
	return activity;
}

static void nap(void)
{
	static const struct timespec duration = { .tv_nsec = NAP_NS };

	nanosleep(&duration, NULL);
}

static void *proxy__run(void *argument)
{
	struct proxy *proxy = argument;
	uint32_t idle_rounds = 0;
	uint64_t deadline_ns;

	while (!__atomic_load_n(&proxy->stopping, __ATOMIC_ACQUIRE)) {
		if (proxy__serve(proxy) & PROGRESSED)
			idle_rounds = 0;
		else if (idle_rounds++ < IDLE_ROUNDS_BEFORE_NAPS)
			sched_yield();
		else
			nap();
	}
	deadline_ns = eptrace_now() + FLUSH_LIMIT_NS;
	while (proxy__serve(proxy) != IDLE && eptrace_now() < deadline_ns)
		sched_yield();
	return NULL;
}

int proxy__start(const struct proxy_setup *setup, struct proxy **proxy)
{
	struct proxy *started = calloc(1, sizeof(*started));
	sigset_t all, previous;
	int err;

	if (!started)
		return FAIL(-ENOMEM, "no memory for the proxy");
	started->setup = *setup;
	/* The program's signals are for its own threads. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &previous);
	err = pthread_create(&started->thread, NULL, proxy__run, started);
	pthread_sigmask(SIG_SETMASK, &previous, NULL);
	if (err) {
		free(started);
		return FAIL(-err, "cannot start the proxy thread: %s", strerror(err));
	}
	(void)pthread_setname_np(started->thread, "epref-proxy");
	*proxy = started;
	return 0;
}

int proxy__settle(struct proxy *proxy)
{
	uint32_t ranks = proxy->setup.network->rank_count;
	uint32_t markers_due = ++proxy->settlings * ranks;
	uint64_t deadline_ns = eptrace_now() + SETTLE_LIMIT_NS;
	uint32_t peer = 0;

	while (__atomic_load_n(&proxy->markers_received, __ATOMIC_ACQUIRE) < markers_due ||
	       peer < ranks) {
		struct proxy_queue *queue = &proxy->setup.queues[peer % ranks];

		if (eptrace_now() > deadline_ns)
			return FAIL(-ETIMEDOUT, "the proxies did not come to rest");
		if (peer == ranks ||
		    __atomic_load_n(&queue->taken, __ATOMIC_ACQUIRE) != queue->posted) {
			nap();
			continue;
		}
		queue->requests[queue->posted % PROXY_QUEUE_DEPTH] =
			(struct proxy_request){ .slot = MARKER_SLOT };
		__atomic_store_n(&queue->posted, queue->posted + 1, __ATOMIC_RELEASE);
		peer++;
	}
	return 0;
}

void proxy__stop(struct proxy *proxy)
{
	if (!proxy)
		return;
	__atomic_store_n(&proxy->stopping, true, __ATOMIC_RELEASE);
	pthread_join(proxy->thread, NULL);
	free(proxy);
}
