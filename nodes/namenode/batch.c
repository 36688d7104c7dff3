#include "nodes/namenode/store_private.h"

#include "src/base/buffer.h"
#include "src/base/table.h"

#include <assert.h>
#include <stdlib.h>
#include <sys/queue.h>

enum { BATCH_FULL_BYTES = 2 << 20, BATCH_BLOCK_BYTES = 32 << 10 };

typedef struct pending {
    table_entry entry;
    SLIST_ENTRY(pending) same_letter;
    key_change change;
    uint64_t attempt; /* the latest that can take back a change to it */
} pending;

typedef struct {
    pending *item;
    bytes value;
    bool was_new;
} undo_step;

struct batch {
    view state;
    arena memory; /* a replaced value stays here, so a scan may change the batch as it goes */
    size_t size_bytes;
    table by_key;
    SLIST_HEAD(, pending) by_letter[UINT8_MAX + 1];
    uint64_t attempts;
    bool trying;
    buffer undo_steps;
};

batch *batch_new(store *owner)
{
    batch *self = memory_new(sizeof *self);
    view_init(&self->state, owner, READ_ANYWHERE);
    self->state.overlay = self;
    arena_init(&self->memory, BATCH_BLOCK_BYTES);
    return self;
}

void batch_destroy(batch **self)
{
    if (!*self)
        return;
    for (table_entry *entry; (entry = table_first(&(*self)->by_key));)
        table_remove(&(*self)->by_key, entry);
    view_free(&(*self)->state);
    arena_free(&(*self)->memory);
    buffer_free(&(*self)->undo_steps);
    free(*self);
    *self = NULL;
}

view *batch_view(batch *self)
{
    return &self->state;
}

static pending *find_pending(const batch *self, bytes key)
{
    assert(key.size > 0);
    if (SLIST_EMPTY(&self->by_letter[key.data[0]]))
        return NULL;
    table_entry *entry = table_find(&self->by_key, key);
    return entry ? CONTAINER_OF(entry, pending, entry) : NULL;
}

const key_change *batch_find(const batch *self, bytes key)
{
    const pending *found = find_pending(self, key);
    return found ? &found->change : NULL;
}

static bool needs_undo_step(const batch *self, const pending *item)
{
    return self->trying && item->attempt != self->attempts;
}

static key_change *change_for(batch *self, bytes key)
{
    pending *item = find_pending(self, key);
    bool is_new = !item;
    if (is_new) {
        item = arena_new(&self->memory, sizeof *item);
        item->change.key = arena_copy(&self->memory, key);
        table_add(&self->by_key, &item->entry, item->change.key);
        SLIST_INSERT_HEAD(&self->by_letter[key.data[0]], item, same_letter);
        self->size_bytes += sizeof *item + key.size;
    }
    if (needs_undo_step(self, item)) {
        undo_step step = {item, item->change.value, is_new};
        buffer_append(&self->undo_steps, bytes_at(&step, sizeof step));
        item->attempt = self->attempts;
    }
    return &item->change;
}

static void set_value(batch *self, bytes key, bytes value)
{
    change_for(self, key)->value = value;
    self->size_bytes += value.size;
}

void batch_put(batch *self, bytes key, bytes value)
{
    /* Aligned, unlike arena_copy(), so that batch_edit() can give it out as a struct. */
    void *copy = arena_new(&self->memory, MAX(value.size, 1));
    if (value.size)
        memcpy(copy, value.data, value.size);
    set_value(self, key, bytes_at(copy, value.size));
}

void batch_delete(batch *self, bytes key)
{
    set_value(self, key, (bytes){0});
}

void *batch_edit(batch *self, bytes key, size_t size)
{
    const pending *item = find_pending(self, key);
    if (item && item->change.value.data && item->change.value.size == size &&
        !needs_undo_step(self, item))
        return (void *)item->change.value.data;

    void *value = arena_new(&self->memory, size);
    view_read_fixed(&self->state, key, value, size);
    set_value(self, key, bytes_at(value, size));
    return value;
}

static void undo(batch *self)
{
    const undo_step *steps = (const void *)self->undo_steps.data;
    for (size_t i = self->undo_steps.size / sizeof *steps; i-- > 0;) {
        pending *item = steps[i].item;
        item->change.value = steps[i].value;
        if (steps[i].was_new) {
            table_remove(&self->by_key, &item->entry);
            SLIST_REMOVE_HEAD(&self->by_letter[item->change.key.data[0]], same_letter);
        }
    }
}

shoal_status batch_try(batch *self, void (*attempt)(void *context), void *context,
                       shoal_error *error)
{
    assert(!self->trying);
    if (view_failure(&self->state))
        return error_copy(error, view_failure(&self->state));
    self->attempts++;
    self->undo_steps.size = 0;
    self->trying = true;
    attempt(context);
    self->trying = false;
    if (!view_failure(&self->state))
        return SHOAL_OK;
    undo(self);
    shoal_status status = error_copy(error, &self->state.failure);
    self->state.failure.status = SHOAL_OK;
    return status;
}

bool batch_is_full(const batch *self)
{
    return self->size_bytes >= BATCH_FULL_BYTES;
}

bool batch_is_empty(const batch *self)
{
    return table_count(&self->by_key) == 0;
}

void batch_visit(batch *self, uint8_t letter, view_visitor *visit, void *context)
{
    const pending *item;
    SLIST_FOREACH (item, &self->by_letter[letter], same_letter)
        if (!visit(context, item->change.key, item->change.value))
            return;
}

static int by_key(const void *a, const void *b)
{
    return bytes_compare(((const key_change *)a)->key, ((const key_change *)b)->key);
}

key_change *batch_range(const batch *self, bytes prefix, bytes from, size_t *count)
{
    buffer found = {0};
    const pending *item;
    SLIST_FOREACH (item, &self->by_letter[prefix.data[0]], same_letter)
        if (bytes_starts_with(item->change.key, prefix) &&
            bytes_compare(item->change.key, from) >= 0)
            buffer_append(&found, bytes_at(&item->change, sizeof item->change));
    *count = found.size / sizeof(key_change);
    if (*count)
        qsort(found.data, *count, sizeof(key_change), by_key);
    return (void *)found.data;
}

rocksdb_writebatch_t *batch_encode(const batch *self)
{
    rocksdb_writebatch_t *encoded = rocksdb_writebatch_create();
    for (table_entry *entry = table_first(&self->by_key); entry; entry = table_next(entry)) {
        const key_change *change = &CONTAINER_OF(entry, pending, entry)->change;
        const char *key = (const char *)change->key.data;
        if (change->value.data)
            rocksdb_writebatch_put(encoded, key, change->key.size, (const char *)change->value.data,
                                   change->value.size);
        else
            rocksdb_writebatch_delete(encoded, key, change->key.size);
    }
    return encoded;
}
