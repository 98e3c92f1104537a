#include "tracer/attach/shim/pointer_table.h"

#include <stdint.h>
#include <stdlib.h>

static struct table_entry **bucket_of(struct pointer_table *table, const void *key)
{
	return &table->buckets[((uintptr_t)key * 0x9e3779b97f4a7c15ULL >> 40) %
			       POINTER_TABLE_BUCKETS];
}

static struct table_entry *first_with_key(struct table_entry *entry, const void *key)
{
	while (entry && entry->key != key)
		entry = entry->next;
	return entry;
}

void pointer_table__add(struct pointer_table *table, struct table_entry *entry)
{
	struct table_entry **link = bucket_of(table, entry->key);

	while (*link)
		link = &(*link)->next;
	entry->next = NULL;
	*link = entry;
}

void pointer_table__remove(struct pointer_table *table, struct table_entry *entry)
{
	struct table_entry **link = bucket_of(table, entry->key);

	while (*link != entry)
		link = &(*link)->next;
	*link = entry->next;
}

void *pointer_table__find(struct pointer_table *table, const void *key)
{
	return first_with_key(*bucket_of(table, key), key);
}

void *pointer_table__find_next(const struct table_entry *entry)
{
	return first_with_key(entry->next, entry->key);
}

void pointer_table__free_matching(struct pointer_table *table,
				  bool (*matches)(const void *entry, const void *wanted),
				  const void *wanted)
{
	for (size_t i = 0; i < POINTER_TABLE_BUCKETS; i++) {
		for (struct table_entry **link = &table->buckets[i]; *link;) {
			struct table_entry *entry = *link;

			if (matches(entry, wanted)) {
				*link = entry->next;
				free(entry);
			} else {
				link = &entry->next;
			}
		}
	}
}
