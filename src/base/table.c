#define HASH_FUNCTION(key, size, hash) ((hash) = (unsigned)table_hash(bytes_at(key, size), 0))
#define uthash_fatal(message) abort()

#include "src/base/table.h"

#include "src/base/random.h"

#include <pthread.h>
#include <xxhash.h>

static pthread_once_t seeded = PTHREAD_ONCE_INIT;
static uint64_t seed; /* constant once set */

static void choose_seed(void)
{
    seed = random_id();
}

uint64_t table_hash(bytes key, uint64_t salt)
{
    pthread_once(&seeded, choose_seed);
    return XXH3_64bits_withSeed(key.data, key.size, seed ^ salt);
}

/* uthash passes keys to memcmp, which must not see NULL. */
static const void *key_data(bytes key)
{
    return key.data ? (const void *)key.data : "";
}

void table_add(table *self, table_entry *entry, bytes key)
{
    HASH_ADD_KEYPTR(hh, self->head, key_data(key), key.size, entry);
}

table_entry *table_find(const table *self, bytes key)
{
    table_entry *found;
    HASH_FIND(hh, self->head, key_data(key), key.size, found);
    return found;
}

void table_remove(table *self, table_entry *entry)
{
    HASH_DELETE(hh, self->head, entry);
}

size_t table_count(const table *self)
{
    return HASH_COUNT(self->head);
}

table_entry *table_first(const table *self)
{
    return self->head;
}

table_entry *table_next(const table_entry *entry)
{
    return entry->hh.next;
}
