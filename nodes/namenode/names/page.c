#include "nodes/namenode/names/page.h"

#include <assert.h>

typedef struct {
    uint16_t position;
    uint16_t size;
} record_header;

/* Takes the first record off `*page`. False when none is left. */
static bool next_record(bytes *page, unsigned *position, bytes *record)
{
    record_header header;
    if (page->size < sizeof header)
        return false;
    memcpy(&header, page->data, sizeof header);
    size_t size = MIN(sizeof header + header.size, page->size);
    *position = header.position;
    *record = bytes_slice(*page, sizeof header, size - sizeof header);
    *page = bytes_slice(*page, size, page->size - size);
    return true;
}

static size_t write_record(uint8_t *out, unsigned position, bytes record)
{
    assert(record.size <= UINT16_MAX);
    record_header header = {(uint16_t)position, (uint16_t)record.size};
    memcpy(out, &header, sizeof header);
    memcpy(out + sizeof header, record.data, record.size);
    return sizeof header + record.size;
}

bytes page_read(view *state, bytes key, unsigned position)
{
    bytes page = view_read(state, key);
    unsigned found;
    for (bytes record; next_record(&page, &found, &record);)
        if (found == position)
            return record;
    return (bytes){0};
}

void page_write(batch *changes, bytes key, unsigned position, bytes record, unsigned keep_from)
{
    view *state = batch_view(changes);
    bytes old = view_read(state, key);
    uint8_t *page = arena_new(view_memory(state), old.size + sizeof(record_header) + record.size);
    size_t size = record.data ? write_record(page, position, record) : 0;
    unsigned found;
    for (bytes kept; next_record(&old, &found, &kept);)
        if (found != position && found >= keep_from)
            size += write_record(page + size, found, kept);
    if (size)
        batch_put(changes, key, bytes_at(page, size));
    else
        batch_delete(changes, key);
}
