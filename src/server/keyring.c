#include "src/server/keyring.h"

#include "src/base/table.h"

#include <pthread.h>
#include <stdlib.h>

typedef struct {
    table_entry entry;
    uint8_t key[KEY_SIZE];
    access_level access;
} holder;

struct keyring {
    pthread_mutex_t lock;
    uint64_t edition;
    table holders;
};

static holder *find(const table *holders, const uint8_t *key)
{
    table_entry *entry = table_find(holders, bytes_at(key, KEY_SIZE));
    return entry ? CONTAINER_OF(entry, holder, entry) : NULL;
}

static void clear(table *holders)
{
    for (table_entry *entry; (entry = table_first(holders));) {
        table_remove(holders, entry);
        free(CONTAINER_OF(entry, holder, entry));
    }
}

keyring *keyring_new(void)
{
    keyring *self = memory_new(sizeof *self);
    pthread_mutex_init(&self->lock, NULL);
    return self;
}

void keyring_destroy(keyring **self)
{
    clear(&(*self)->holders);
    pthread_mutex_destroy(&(*self)->lock);
    free(*self);
    *self = NULL;
}

void keyring_replace(keyring *self, uint64_t edition, key_grants grants)
{
    table fresh = {0};
    for (const key_grant *grant = grants.items; grants.count-- > 0; grant++) {
        if (grant->key.size != KEY_SIZE)
            continue;
        holder *known = find(&fresh, grant->key.data);
        if (!known) {
            known = memory_new(sizeof *known);
            known->access = ACCESS_NODE;
            memcpy(known->key, grant->key.data, KEY_SIZE);
            table_add(&fresh, &known->entry, bytes_at(known->key, KEY_SIZE));
        }
        known->access = MIN(known->access, grant->access);
    }
    pthread_mutex_lock(&self->lock);
    table old = self->holders;
    self->holders = fresh;
    self->edition = edition;
    pthread_mutex_unlock(&self->lock);
    clear(&old);
}

access_level keyring_access(keyring *self, const uint8_t key[KEY_SIZE])
{
    pthread_mutex_lock(&self->lock);
    const holder *known = find(&self->holders, key);
    access_level access = known ? known->access : ACCESS_NONE;
    pthread_mutex_unlock(&self->lock);
    return access;
}

keys_result keyring_export(keyring *self, uint64_t known_edition, arena *memory)
{
    pthread_mutex_lock(&self->lock);
    keys_result out = {.edition = self->edition};
    if (known_edition != self->edition) {
        key_grant *grants = arena_new(memory, table_count(&self->holders) * sizeof *grants);
        out.grants.items = grants;
        for (table_entry *entry = table_first(&self->holders); entry; entry = table_next(entry)) {
            const holder *each = CONTAINER_OF(entry, holder, entry);
            grants[out.grants.count++] =
                (key_grant){arena_copy(memory, bytes_at(each->key, KEY_SIZE)), each->access};
        }
    }
    pthread_mutex_unlock(&self->lock);
    return out;
}
