#include "nodes/namenode/store_copy.h"

#include "nodes/namenode/store_folder.h"
#include "nodes/namenode/store_key.h"
#include "nodes/namenode/store_private.h"
#include "src/base/text.h"

enum { VERIFY_SLICE_BYTES = 1 << 20, VERIFY_SLICES_MAX = 64 };

/* ---- Slices ---------------------------------------------------------------------------------- */

/* Gives the key after the slice, which lasts as long as the cursor. */
static bytes fill_slice(rocksdb_iterator_t *cursor, size_t size_bytes, store_slice *slice)
{
    rocksdb_writebatch_t *encoded = rocksdb_writebatch_create();
    size_t size = 0;
    rocksdb_iter_seek(cursor, (const char *)slice->next_key.data, slice->next_key.size);
    bytes next_key = {0};
    for (; rocksdb_iter_valid(cursor); rocksdb_iter_next(cursor)) {
        size_t key_size;
        size_t value_size;
        const char *key = rocksdb_iter_key(cursor, &key_size);
        if (size >= size_bytes) {
            next_key = bytes_at(key, key_size);
            break;
        }
        const char *value = rocksdb_iter_value(cursor, &value_size);
        rocksdb_writebatch_put(encoded, key, key_size, value, value_size);
        size += key_size + value_size;
    }
    slice->encoded.size = 0;
    buffer_append(&slice->encoded, store_encoded_bytes(encoded));
    rocksdb_writebatch_destroy(encoded);
    return next_key;
}

shoal_status store_read_slice(store *self, size_t size_bytes, store_slice *slice,
                              shoal_error *error)
{
    view *state = store_view(self);
    rocksdb_readoptions_set_fill_cache(state->options, false);
    slice->batch_number = store_read_stamp(state).number;

    char *message = NULL;
    rocksdb_iterator_t *cursor = rocksdb_create_iterator(state->db, state->options);
    bytes next_key = fill_slice(cursor, size_bytes, slice);
    rocksdb_iter_get_error(cursor, &message);
    shoal_status status = store_status(message, error);
    if (status == SHOAL_OK && view_failure(state))
        status = error_copy(error, view_failure(state));
    if (status == SHOAL_OK) {
        slice->next_key.size = 0;
        buffer_append(&slice->next_key, next_key);
    }
    rocksdb_iter_destroy(cursor);
    view_release(&state);
    return status;
}

shoal_status store_verify(store *self, shoal_error *error)
{
    store_slice slice = {0};
    shoal_status status;
    size_t slices = 0;
    do
        status = store_read_slice(self, VERIFY_SLICE_BYTES, &slice, error);
    while (status == SHOAL_OK && slice.next_key.size > 0 && ++slices < VERIFY_SLICES_MAX);
    buffer_free(&slice.encoded);
    buffer_free(&slice.next_key);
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
