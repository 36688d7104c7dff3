#include "nodes/namenode/store_copy.h"

#include "nodes/namenode/store_folder.h"
#include "nodes/namenode/store_key.h"
#include "nodes/namenode/store_private.h"
#include "src/base/text.h"

/* ---- Slices ---------------------------------------------------------------------------------- */

static void fill_slice(rocksdb_iterator_t *cursor, size_t size_bytes, store_slice *slice)
{
    rocksdb_writebatch_t *encoded = rocksdb_writebatch_create();
    size_t size = 0;
    rocksdb_iter_seek(cursor, (const char *)slice->next_key.data, slice->next_key.size);
    slice->next_key.size = 0;
    for (; rocksdb_iter_valid(cursor); rocksdb_iter_next(cursor)) {
        size_t key_size;
        size_t value_size;
        const char *key = rocksdb_iter_key(cursor, &key_size);
        if (size >= size_bytes) {
            buffer_append(&slice->next_key, bytes_at(key, key_size));
            break;
        }
        const char *value = rocksdb_iter_value(cursor, &value_size);
        rocksdb_writebatch_put(encoded, key, key_size, value, value_size);
        size += key_size + value_size;
    }
    slice->encoded.size = 0;
    buffer_append(&slice->encoded, store_encoded_bytes(encoded));
    rocksdb_writebatch_destroy(encoded);
}

shoal_status store_read_slice(store *self, size_t size_bytes, store_slice *slice,
                              shoal_error *error)
{
    view *state = store_view(self);
    rocksdb_readoptions_set_fill_cache(state->options, false);
    slice->batch_number = store_read_stamp(state).number;

    char *message = NULL;
    rocksdb_iterator_t *cursor = rocksdb_create_iterator(state->db, state->options);
    fill_slice(cursor, size_bytes, slice);
    rocksdb_iter_get_error(cursor, &message);
    rocksdb_iter_destroy(cursor);
    shoal_status status = store_status(message, error);
    if (status == SHOAL_OK && view_failure(state))
        status = error_copy(error, view_failure(state));
    view_release(&state);
    return status;
}

/* ---- Restoring ------------------------------------------------------------------------------- */

static bool note_found(void *found, bytes key, bytes value)
{
    (void)key;
    (void)value;
    *(bool *)found = true;
    return false;
}

static bool has_nodes_or_names(store *self)
{
    static const uint8_t letters[] = {'N', KEY_ENTRY};
    bool found = false;
    view *state = store_view(self);
    for (size_t i = 0; i < COUNT_OF(letters); i++)
        view_scan(state, bytes_at(&letters[i], 1), (bytes){0}, note_found, &found, NULL);
    found |= view_failure(state) != NULL;
    view_release(&state);
    return found;
}

shoal_status store_check_vacant(const char *folder, shoal_error *error)
{
    if (!store_folder_has_store(folder))
        return SHOAL_OK;
    store *existing = NULL;
    shoal_status status = store_open(folder, STORE_SMALL_CACHE_BYTES, &existing, error);
    if (status != SHOAL_OK && status != SHOAL_CORRUPT)
        return status;
    bool occupied = status == SHOAL_CORRUPT || has_nodes_or_names(existing);
    store_close(&existing);
    if (!occupied)
        return SHOAL_OK;
    return error_set(error, SHOAL_EXISTS,
                     "%s already holds metadata, which is never overwritten: if it is damaged or "
                     "out of date, move it aside first",
                     text_quote(bytes_of(folder)).text);
}
