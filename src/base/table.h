/*
 * A hash table of entries that live inside their owners: uthash behind functions, with a hash that
 * is seeded per process so that outside keys cannot be chosen to collide. Zero is an empty table.
 * It does no locking. Get from an entry to its owner with CONTAINER_OF.
 */
#pragma once

#include "src/base/memory.h"

#include <uthash.h>

typedef struct {
    UT_hash_handle hh;
} table_entry;

typedef struct {
    table_entry *head;
} table;

/* `key` is not in the table yet, and its bytes stay put until the entry is removed. */
void table_add(table *self, table_entry *entry, bytes key);
table_entry *table_find(const table *self, bytes key);
void table_remove(table *self, table_entry *entry);
size_t table_count(const table *self);

/* In the order that they were added; NULL at the end. An empty table holds no memory. */
table_entry *table_first(const table *self);
table_entry *table_next(const table_entry *entry);

/* The table's hash, for other uses of outside keys. Each `salt` gives a different function. */
uint64_t table_hash(bytes key, uint64_t salt);

/* The key for a number. */
static inline bytes table_key(const uint64_t *number)
{
    return bytes_at(number, sizeof *number);
}
