#include "nodes/namenode/names/tree.h"

#include "src/base/text.h"
#include "src/protocol/path.h"

tree tree_of(view *state, directory_cache *cache)
{
    tree self = {.state = state, .cache = cache, .root = ROOT_DIRECTORY};
    store_key key;
    view_read_fixed(state, key_start(&key, KEY_TREE_SHAPE), &self.shape, sizeof self.shape);
    return self;
}

shoal_status path_failure(shoal_error *error, shoal_status status, bytes path, const char *words)
{
    return error_set(error, status, "%s %s", text_quote(path).text, words);
}

uint64_t tree_child(const tree *self, uint64_t parent, bytes name)
{
    directory_name wanted = {self->shape, parent, name};
    uint64_t directory = directory_cache_find(self->cache, &wanted);
    if (directory)
        return directory;

    store_key key;
    entry child;
    if (!entry_read(self->state, entry_key(&key, parent, name, true), &child))
        return 0;
    if (!view_failure(self->state)) /* or the shape itself may be misread */
        directory_cache_add(self->cache, &wanted, child.directory);
    return child.directory;
}

/* The root is there before anything has been stored. */
static void locate_root(const tree *self, place *out)
{
    static const uint8_t no_version[ID_SIZE];
    store_key key;
    if (!entry_read(self->state, entry_key(&key, ABOVE_ROOT, out->name, true), &out->entry))
        out->entry = (entry){.info = {.type = SHOAL_DIRECTORY, .version = {no_version, ID_SIZE}},
                             .directory = ROOT_DIRECTORY};
    out->found = true;
}

static shoal_status walk_parents(const tree *self, place *out, shoal_error *error)
{
    out->parents[out->depth++] = self->root;
    out->missing = bytes_slice(out->path, 0, out->path.size - out->name.size - 1);
    bytes name;
    for (bytes rest = out->missing; rest.size && path_next(&rest, &name); out->missing = rest) {
        uint64_t child = tree_child(self, place_parent(out), name);
        if (child) {
            out->parents[out->depth++] = child;
            continue;
        }
        store_key key;
        if (!view_read(self->state, entry_key(&key, place_parent(out), name, false)).data)
            break;
        bytes file = bytes_slice(out->path, 0, (size_t)(name.data - out->path.data) + name.size);
        return path_failure(error, SHOAL_NOT_A_DIRECTORY, file, "is not a directory");
    }
    return SHOAL_OK;
}

shoal_status tree_locate(const tree *self, bytes path, place *out, shoal_error *error)
{
    out->found = false;
    out->depth = 0;
    out->missing = (bytes){0};
    shoal_status status = path_tidy(path, out->text, &out->path, error);
    if (status != SHOAL_OK)
        return status;
    out->name = path_name(out->path);
    if (out->name.size == 0) {
        locate_root(self, out);
        return SHOAL_OK;
    }

    status = walk_parents(self, out, error);
    if (status != SHOAL_OK || out->missing.size)
        return status;
    store_key key;
    uint64_t parent = place_parent(out);
    out->found = entry_read(self->state, entry_key(&key, parent, out->name, false), &out->entry);
    /* The totals are likely to be cached, which a name that does not exist yet is not. */
    if (!out->found && totals_read(self->state, parent).subdirectories > 0)
        out->found = entry_read(self->state, entry_key(&key, parent, out->name, true), &out->entry);
    return SHOAL_OK;
}

shoal_status tree_find(const tree *self, bytes path, place *out, shoal_error *error)
{
    shoal_status status = tree_locate(self, path, out, error);
    if (status == SHOAL_OK && !out->found)
        return path_failure(error, SHOAL_NOT_FOUND, out->path, "does not exist");
    return status;
}
