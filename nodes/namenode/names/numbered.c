#include "nodes/namenode/names/numbered.h"

bytes numbered_key(store_key *key, key_letter letter, bytes version, uint64_t number)
{
    key_for_bytes(key, letter, version);
    return key_add_number(key, number);
}

void numbered_scan(view *state, key_letter letter, bytes version, uint64_t first,
                   view_visitor *visit, void *context)
{
    store_key key;
    bytes from = numbered_key(&key, letter, version, first);
    view_scan(state, bytes_slice(from, 0, from.size - sizeof first), from, visit, context, NULL);
}

typedef struct {
    view *state;
    const wire_schema *schema;
    arena memory;
    record_visitor *visit;
    void *context;
} record_scan;

static bool decode_record(void *context, bytes key, bytes value)
{
    record_scan *scan = context;
    arena_clear(&scan->memory);
    void *record = arena_new(&scan->memory, scan->schema->size);
    return record_decode_into(scan->state, &scan->memory, value, scan->schema, record) &&
           scan->visit(scan->context, key_last_number(key, 0), record);
}

void numbered_scan_records(view *state, key_letter letter, bytes version, uint64_t first,
                           const wire_schema *schema, record_visitor *visit, void *context)
{
    record_scan scan = {.state = state, .schema = schema, .visit = visit, .context = context};
    arena_init(&scan.memory, 4 << 10);
    numbered_scan(state, letter, version, first, decode_record, &scan);
    arena_free(&scan.memory);
}

/* Each is keyed by the offset at which the next begins, so that one seek finds it. */
void index_put(batch *changes, key_letter letter, bytes version, bytes entries, size_t entry_size)
{
    for (size_t at = 0; at < entries.size; at += entry_size) {
        uint64_t end = UINT64_MAX;
        if (at + entry_size < entries.size)
            memcpy(&end, entries.data + at + entry_size, sizeof end);
        store_key key;
        batch_put(changes, numbered_key(&key, letter, version, end),
                  bytes_slice(entries, at, entry_size));
    }
}

static bool delete_key(void *changes, bytes key, bytes value)
{
    (void)value;
    batch_delete(changes, key);
    return true;
}

void index_delete(batch *changes, key_letter letter, bytes version)
{
    numbered_scan(batch_view(changes), letter, version, 0, delete_key, changes);
}

typedef struct {
    void *out;
    size_t size;
    bool found;
} index_search;

static bool take_first(void *context, bytes key, bytes value)
{
    (void)key;
    index_search *search = context;
    memcpy(search->out, value.data, MIN(value.size, search->size));
    search->found = true;
    return false;
}

bool index_find(view *state, key_letter letter, bytes version, uint64_t offset, void *out,
                size_t entry_size)
{
    index_search search = {.out = memset(out, 0, entry_size), .size = entry_size};
    numbered_scan(state, letter, version, MIN(offset, UINT64_MAX - 1) + 1, take_first, &search);
    return search.found;
}
