#include "nodes/namenode/names/entry.h"

static const wire_field entry_fields[] = {
    WIRE_NESTED(entry, info, WIRE_STRUCT, &entry_info_schema),
    WIRE_NESTED(entry, runs, WIRE_LIST, &run_schema),
    WIRE_FIELD(entry, directory, WIRE_U64),
};
const wire_schema entry_schema = WIRE_SCHEMA(entry, entry_fields);

bool record_decode_into(view *state, arena *memory, bytes value, const wire_schema *schema,
                        void *out)
{
    if (!value.data)
        return false;
    shoal_error error;
    if (wire_decode(value, schema, memory, out, &error) == SHOAL_OK)
        return true;
    error.status = error_wrap(&error, SHOAL_CORRUPT, "one of the NameNode's records is damaged");
    view_fail(state, &error);
    return false;
}

bool record_decode(view *state, bytes value, const wire_schema *schema, void *out)
{
    return record_decode_into(state, view_memory(state), value, schema, out);
}

bytes entry_key(store_key *key, uint64_t parent, bytes name, bool is_directory)
{
    key_for_number(key, KEY_ENTRY, parent);
    bytes file_key = key_add(key, name);
    return is_directory ? key_add(key, bytes_of("/")) : file_key;
}

bytes key_add_with_id(store_key *key, bytes path, bytes id)
{
    key_add(key, path);
    key_add(key, bytes_at("", 1));
    return key_add(key, id);
}

bytes key_split_at_id(bytes key, size_t start, bytes *id)
{
    assert(key.size > start + ID_SIZE);
    *id = bytes_slice(key, key.size - ID_SIZE, ID_SIZE);
    return bytes_slice(key, start, key.size - start - 1 - ID_SIZE);
}

bool entry_decode(view *state, bytes value, entry *out)
{
    return record_decode(state, value, &entry_schema, out);
}

bool entry_read(view *state, bytes key, entry *out)
{
    return entry_decode(state, view_read(state, key), out);
}

entry_info entry_describe(view *state, const entry *self)
{
    entry_info info = self->info;
    if (entry_is_directory(self)) {
        directory_totals totals = totals_read(state, self->directory);
        info.files = totals.files;
        info.size = totals.bytes;
    }
    return info;
}

directory_totals entry_weight(view *state, const entry *self)
{
    if (!entry_is_directory(self))
        return (directory_totals){.files = 1, .bytes = self->info.size};
    directory_totals weight = totals_read(state, self->directory);
    weight.markers += self->info.is_marker;
    return weight;
}

directory_totals totals_read(view *state, uint64_t directory)
{
    store_key key;
    directory_totals totals;
    view_read_fixed(state, key_for_number(&key, KEY_TOTALS, directory), &totals, sizeof totals);
    return totals;
}

directory_totals *totals_edit(batch *changes, uint64_t directory)
{
    store_key key;
    return batch_edit(changes, key_for_number(&key, KEY_TOTALS, directory),
                      sizeof(directory_totals));
}

void totals_delete(batch *changes, uint64_t directory)
{
    store_key key;
    batch_delete(changes, key_for_number(&key, KEY_TOTALS, directory));
}
