#include "tracer/attach/shim/registry.h"

#include <pthread.h>
#include <stdlib.h>

struct group_count {
	uint64_t hash;
	uint32_t rank;
	uint32_t count;
	struct group_count *next;
};

/* A visit may wait for the driver, so it shares its lock, and calls do not need that lock. */
static pthread_rwlock_t groups_lock = PTHREAD_RWLOCK_INITIALIZER;
static LIST_HEAD(, group) groups;

static pthread_mutex_t tables_lock = PTHREAD_MUTEX_INITIALIZER;
static struct pointer_table handles;
static struct group_count *group_counts;

static void forget_in_child(void)
{
	pthread_rwlock_init(&groups_lock, NULL);
	pthread_mutex_init(&tables_lock, NULL);
	LIST_INIT(&groups);
	handles = (struct pointer_table){ 0 };
	group_counts = NULL;
}

static void install_fork_handler(void)
{
	pthread_atfork(NULL, NULL, forget_in_child);
}

void registry__add_group(struct group *group)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, install_fork_handler);
	pthread_rwlock_wrlock(&groups_lock);
	LIST_INSERT_HEAD(&groups, group, link);
	pthread_rwlock_unlock(&groups_lock);
}

static bool belongs_to(const void *handle, const void *group)
{
	return ((const struct handle *)handle)->group == group;
}

void registry__remove_group(struct group *group)
{
	pthread_rwlock_wrlock(&groups_lock);
	LIST_REMOVE(group, link);
	pthread_rwlock_unlock(&groups_lock);
	pthread_mutex_lock(&tables_lock);
	pointer_table__free_matching(&handles, belongs_to, group);
	pthread_mutex_unlock(&tables_lock);
}

/* The newest comes first, so a group that is still being closed never hides one at its address. */
struct group *registry__find_group(const struct nccl_ep_group *real)
{
	pthread_rwlock_rdlock(&groups_lock);

	struct group *group = LIST_FIRST(&groups);

	while (group && group->real != real)
		group = LIST_NEXT(group, link);
	pthread_rwlock_unlock(&groups_lock);
	return group;
}

void registry__visit(const void *context, void (*visit)(struct group *group, const void *argument),
		     const void *argument)
{
	pthread_rwlock_rdlock(&groups_lock);
	for (struct group *group = LIST_FIRST(&groups); group; group = LIST_NEXT(group, link)) {
		if (!context || group->context == context)
			visit(group, argument);
	}
	pthread_rwlock_unlock(&groups_lock);
}

void registry__add_handle(struct handle *handle)
{
	pthread_mutex_lock(&tables_lock);
	pointer_table__add(&handles, &handle->entry);
	pthread_mutex_unlock(&tables_lock);
}

void registry__free_handle(struct handle *handle)
{
	pthread_mutex_lock(&tables_lock);
	pointer_table__remove(&handles, &handle->entry);
	pthread_mutex_unlock(&tables_lock);
	free(handle);
}

struct handle *registry__find_handle(const struct nccl_ep_handle *real)
{
	pthread_mutex_lock(&tables_lock);

	struct handle *handle = pointer_table__find(&handles, real);

	pthread_mutex_unlock(&tables_lock);
	return handle;
}

uint32_t registry__count_group(const struct communicator *communicator)
{
	pthread_mutex_lock(&tables_lock);

	struct group_count *entry = group_counts;

	while (entry && (entry->hash != communicator->hash || entry->rank != communicator->rank))
		entry = entry->next;
	if (!entry) {
		entry = malloc(sizeof(*entry));
		if (entry) {
			*entry = (struct group_count){ communicator->hash, communicator->rank, 0,
						       group_counts };
			group_counts = entry;
		}
	}

	uint32_t before = entry ? entry->count++ : 0;

	pthread_mutex_unlock(&tables_lock);
	return before;
}
