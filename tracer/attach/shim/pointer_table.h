/* Maps the opaque pointers of other libraries to ours. Not locked. */
#ifndef TRACER_ATTACH_SHIM_POINTER_TABLE_H
#define TRACER_ATTACH_SHIM_POINTER_TABLE_H

#include <stdbool.h>
#include <stddef.h>

/* The first member of what a table holds. Several entries may have one key. */
struct table_entry {
	const void *key;
	struct table_entry *next;
};

/* Chains grow long only past thousands of live handles or graphs. */
enum { POINTER_TABLE_BUCKETS = 1024 };

struct pointer_table {
	struct table_entry *buckets[POINTER_TABLE_BUCKETS];
};

/* Entries of one key are found in the order in which they were added. */
void pointer_table__add(struct pointer_table *table, struct table_entry *entry);
void pointer_table__remove(struct pointer_table *table, struct table_entry *entry);
void *pointer_table__find(struct pointer_table *table, const void *key);
void *pointer_table__find_next(const struct table_entry *entry);

/* Frees the entries that `matches` accepts. */
void pointer_table__free_matching(struct pointer_table *table,
				  bool (*matches)(const void *entry, const void *wanted),
				  const void *wanted);

#endif
