#include "nodes/namenode/names/editor.h"

#include "src/base/clock.h"
#include "src/base/random.h"
#include "src/protocol/path.h"

void editor_init(editor *self, const names_settings *settings, const lease_key *key)
{
    /* A cache of its own, since it sees directories that are not durable yet. */
    *self = (editor){.settings = settings, .lease_key = key, .tree.cache = directory_cache_new()};
    random_fill(&self->version_prefix, sizeof self->version_prefix);
}

void editor_free(editor *self)
{
    directory_cache_destroy(&self->tree.cache);
    buffer_free(&self->encoded);
}

void editor_begin(editor *self, batch *changes, int64_t now_ns)
{
    self->changes = changes;
    self->state = batch_view(changes);
    self->tree = tree_of(self->state, self->tree.cache);
    self->now_ns = now_ns;
    self->now_ms = (uint64_t)now_ns / NS_PER_MS;
}

void editor_forget(editor *self)
{
    directory_cache_destroy(&self->tree.cache);
    self->tree.cache = directory_cache_new();
}

bytes editor_encode(editor *self, const wire_schema *schema, const void *value)
{
    self->encoded.size = 0;
    wire_put(&self->encoded, NULL, schema, value);
    return buffer_bytes(&self->encoded);
}

void editor_put(editor *self, bytes key, const wire_schema *schema, const void *value)
{
    batch_put(self->changes, key, editor_encode(self, schema, value));
}

counters counters_read(view *state)
{
    store_key key;
    counters stored;
    view_read_fixed(state, key_start(&key, KEY_COUNTERS), &stored, sizeof stored);
    return stored;
}

counters *counters_edit(batch *changes)
{
    store_key key;
    return batch_edit(changes, key_start(&key, KEY_COUNTERS), sizeof(counters));
}

bytes editor_new_version(editor *self)
{
    /* Ascending, so that keys made from versions are stored in the order that they come. */
    uint64_t version[] = {self->version_prefix, htobe64(++self->version_count)};
    static_assert(sizeof version == ID_SIZE, "a version is two numbers");
    return arena_copy(view_memory(self->state), bytes_at(version, sizeof version));
}

entry editor_new_directory(editor *self)
{
    return (entry){.info = {.type = SHOAL_DIRECTORY,
                            .mtime_ns = self->now_ns,
                            .version = editor_new_version(self)},
                   .directory = ROOT_DIRECTORY + ++counters_edit(self->changes)->directories};
}

static void put_entry(editor *self, uint64_t parent, bytes name, const entry *item)
{
    store_key key;
    editor_put(self, entry_key(&key, parent, name, entry_is_directory(item)), &entry_schema, item);
}

void editor_change_shape(editor *self)
{
    store_key key;
    self->tree.shape = random_id();
    batch_put(self->changes, key_start(&key, KEY_TREE_SHAPE),
              bytes_at(&self->tree.shape, sizeof self->tree.shape));
}

void editor_plant_root(editor *self)
{
    entry root = editor_new_directory(self);
    root.directory = ROOT_DIRECTORY;
    put_entry(self, ABOVE_ROOT, bytes_of(""), &root);
    editor_change_shape(self);
}

void editor_update(editor *self, place *where, bool is_marker)
{
    if (entry_is_directory(&where->entry) && where->entry.info.is_marker != is_marker) {
        where->entry.info.is_marker = is_marker;
        for (size_t i = 0; i < where->depth; i++) {
            directory_totals *totals = totals_edit(self->changes, where->parents[i]);
            totals->markers = is_marker ? totals->markers + 1 : totals->markers - 1;
        }
    }
    put_entry(self, place_parent(where), where->name, &where->entry);
}

static void add_child(editor *self, uint64_t parent, bytes name, const entry *item)
{
    put_entry(self, parent, name, item);
    directory_totals *totals = totals_edit(self->changes, parent);
    totals->children++;
    totals->subdirectories += entry_is_directory(item);
}

void editor_attach(editor *self, place *where, const entry *item)
{
    bytes name;
    while (where->missing.size && path_next(&where->missing, &name)) {
        entry parent = editor_new_directory(self);
        add_child(self, place_parent(where), name, &parent);
        where->parents[where->depth++] = parent.directory;
    }
    add_child(self, place_parent(where), where->name, item);

    directory_totals weight = entry_weight(self->state, item);
    bytes below = where->path;
    for (size_t i = 0; i < where->depth; i++) {
        directory_totals *totals = totals_edit(self->changes, where->parents[i]);
        totals->files += weight.files;
        totals->bytes += weight.bytes;
        totals->markers += weight.markers;
        totals->reach = MAX(totals->reach, (uint32_t)below.size + weight.reach);
        path_next(&below, &name);
    }
}

void editor_detach(editor *self, place *where)
{
    store_key key;
    bool is_directory = entry_is_directory(&where->entry);
    batch_delete(self->changes, entry_key(&key, place_parent(where), where->name, is_directory));
    where->found = false;

    directory_totals weight = entry_weight(self->state, &where->entry);
    for (size_t i = 0; i < where->depth; i++) {
        directory_totals *totals = totals_edit(self->changes, where->parents[i]);
        totals->files -= weight.files;
        totals->bytes -= weight.bytes;
        totals->markers -= weight.markers;
    }
    directory_totals *parent = totals_edit(self->changes, place_parent(where));
    parent->subdirectories -= is_directory;
    if (--parent->children == 0)
        parent->reach = 0;

    if (is_directory)
        editor_change_shape(self);
}
