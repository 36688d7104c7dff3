#include "nodes/namenode/store_private.h"

#include "src/base/text.h"

#include <assert.h>
#include <stdlib.h>

enum { VIEW_BLOCK_BYTES = 4 << 10 };

void view_init(view *self, const store *owner, read_tier tier)
{
    *self = (view){.db = store_database(owner),
                   .cache = tier == READ_TABLES_ONLY ? NULL : store_cache(owner),
                   .batch_number = store_batch_number(owner),
                   .options = rocksdb_readoptions_create()};
    rocksdb_readoptions_set_read_tier(self->options, (int)tier);
    arena_init(&self->memory, VIEW_BLOCK_BYTES);
}

void view_free(view *self)
{
    if (self->snapshot)
        rocksdb_release_snapshot(self->db, self->snapshot);
    rocksdb_readoptions_destroy(self->options);
    arena_free(&self->memory);
}

static view *snapshot_view(store *owner, read_tier tier)
{
    view *self = memory_resize(NULL, sizeof *self);
    view_init(self, owner, tier);
    self->snapshot = rocksdb_create_snapshot(self->db);
    rocksdb_readoptions_set_snapshot(self->options, self->snapshot);
    return self;
}

view *store_view(store *self)
{
    return snapshot_view(self, READ_ANYWHERE);
}

view *store_cached_view(store *self)
{
    return snapshot_view(self, READ_MEMORY_ONLY);
}

void view_release(view **self)
{
    if (!*self)
        return;
    view_free(*self);
    free(*self);
    *self = NULL;
}

arena *view_memory(view *self)
{
    return &self->memory;
}

void view_fail(view *self, const shoal_error *failure)
{
    if (!view_failure(self))
        self->failure = *failure;
}

const shoal_error *view_failure(const view *self)
{
    return self->failure.status == SHOAL_OK ? NULL : &self->failure;
}

static shoal_status read_status(view *self, char *message, shoal_error *error)
{
    if (!message)
        return SHOAL_OK;
    shoal_error failure;
    store_status(message, &failure);
    view_fail(self, &failure);
    return error_copy(error, &failure);
}

static shoal_status read_database(view *self, bytes key, arena *memory, bytes *value,
                                  shoal_error *error)
{
    *value = (bytes){0};
    char *message = NULL;
    rocksdb_pinnableslice_t *found =
        rocksdb_get_pinned(self->db, self->options, (const char *)key.data, key.size, &message);
    if (found) {
        size_t size;
        const char *data = rocksdb_pinnableslice_value(found, &size);
        *value = arena_copy(memory, bytes_at(data, size));
        rocksdb_pinnableslice_destroy(found);
    }
    /* RocksDB has a second way to say that it would need the disk: it gives an empty value. */
    if (value->data && value->size == 0 &&
        rocksdb_readoptions_get_read_tier(self->options) == READ_MEMORY_ONLY) {
        *value = (bytes){0};
        message = memory_text(bytes_of("Result incomplete"));
    }
    return read_status(self, message, error);
}

shoal_status view_get(view *self, bytes key, arena *memory, bytes *value, shoal_error *error)
{
    const key_change *change = self->overlay ? batch_find(self->overlay, key) : NULL;
    if (change) {
        *value = arena_copy(memory, change->value);
        return SHOAL_OK;
    }
    bool cached = self->cache && store_caches(key);
    if (cached && value_cache_find(self->cache, key, self->batch_number, memory, value))
        return SHOAL_OK;

    shoal_status status = read_database(self, key, memory, value, error);
    /* What the writer finds absent it is usually about to make. */
    if (cached && status == SHOAL_OK && (value->data || !self->overlay))
        value_cache_fill(self->cache, key, self->batch_number, *value);
    return status;
}

bytes view_read(view *self, bytes key)
{
    bytes value;
    view_get(self, key, &self->memory, &value, NULL);
    return value;
}

bool view_read_fixed(view *self, bytes key, void *out, size_t size)
{
    bytes value = view_read(self, key);
    if (value.data && value.size == size) {
        memcpy(out, value.data, size);
        return true;
    }
    if (value.data) {
        shoal_error failure;
        error_format(&failure, SHOAL_CORRUPT, "the NameNode's record %s has %zu bytes, not %zu",
                     text_quote(key).text, value.size, size);
        view_fail(self, &failure);
    }
    memset(out, 0, size);
    return false;
}

/* The first key after all that have `prefix`. Without this bound, a scan that has passed its last
 * key would go on over any deleted keys that follow. */
static bytes end_of_prefix(bytes prefix, uint8_t *room)
{
    size_t size = prefix.size;
    while (size > 1 && prefix.data[size - 1] == UINT8_MAX)
        size--;
    memcpy(room, prefix.data, size);
    room[size - 1]++;
    return bytes_at(room, size);
}

/* An absent key at the end. */
static key_change stored_at(const rocksdb_iterator_t *cursor)
{
    key_change stored = {0};
    if (rocksdb_iter_valid(cursor)) {
        stored.key.data = (const uint8_t *)rocksdb_iter_key(cursor, &stored.key.size);
        stored.value.data = (const uint8_t *)rocksdb_iter_value(cursor, &stored.value.size);
    }
    return stored;
}

static void visit_merged(rocksdb_iterator_t *cursor, const key_change *changes, size_t count,
                         view_visitor *visit, void *context)
{
    for (size_t used = 0;;) {
        key_change next = stored_at(cursor);
        if (!next.key.data && used == count)
            return;
        int order = used == count    ? -1
                    : !next.key.data ? 1
                                     : bytes_compare(next.key, changes[used].key);
        if (order >= 0)
            next = changes[used++];
        if (next.value.data && !visit(context, next.key, next.value))
            return;
        if (order <= 0)
            rocksdb_iter_next(cursor);
    }
}

shoal_status view_scan(view *self, bytes prefix, bytes from, view_visitor *visit, void *context,
                       shoal_error *error)
{
    assert(prefix.size > 0);
    if (bytes_compare(from, prefix) < 0)
        from = prefix;
    size_t count = 0;
    key_change *changes = self->overlay ? batch_range(self->overlay, prefix, from, &count) : NULL;

    /* Options of its own, since they hold the bound and `visit` may start another scan. */
    bytes end = end_of_prefix(prefix, arena_new(&self->memory, prefix.size));
    rocksdb_readoptions_t *options = rocksdb_readoptions_create();
    if (self->snapshot)
        rocksdb_readoptions_set_snapshot(options, self->snapshot);
    rocksdb_readoptions_set_read_tier(options, rocksdb_readoptions_get_read_tier(self->options));
    rocksdb_readoptions_set_iterate_upper_bound(options, (const char *)end.data, end.size);

    rocksdb_iterator_t *cursor = rocksdb_create_iterator(self->db, options);
    rocksdb_iter_seek(cursor, (const char *)from.data, from.size);
    visit_merged(cursor, changes, count, visit, context);
    char *message = NULL;
    rocksdb_iter_get_error(cursor, &message);

    rocksdb_iter_destroy(cursor);
    rocksdb_readoptions_destroy(options);
    free(changes);
    return read_status(self, message, error);
}
