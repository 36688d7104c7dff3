#include "tests/support/name_model.h"

#include "tests/support/test.h"

#include <stdio.h>

#define EACH_NODE(each, self)                               \
    for (model_node * (each) = (model_node *)(self)->nodes; \
         (each) < (self)->nodes + (self)->count; (each)++)

bool model_is_below(const char *path, const char *directory)
{
    size_t size = strlen(directory);
    return strncmp(path, directory, size) == 0 && path[size] == '/';
}

static bool is_within(const model_node *which, uint64_t removal, const char *path)
{
    return which->removal == removal &&
           (strcmp(which->path, path) == 0 || model_is_below(which->path, path));
}

model_node *model_find(name_model *self, const char *path)
{
    EACH_NODE (each, self)
        if (!each->removal && strcmp(each->path, path) == 0)
            return each;
    return NULL;
}

model_node *model_bucket_of(name_model *self, const char *path)
{
    char top[MODEL_PATH_SIZE] = {0};
    memcpy(top, path, 1 + strcspn(path + 1, "/"));
    model_node *found = model_find(self, top);
    return found && found->is_directory ? found : NULL;
}

static bool is_below_a_file(const name_model *self, const char *path)
{
    EACH_NODE (each, self)
        if (!each->removal && !each->is_directory && model_is_below(path, each->path))
            return true;
    return false;
}

static bool has_below(const name_model *self, const char *path, bool only_keys)
{
    EACH_NODE (each, self)
        if (!each->removal && model_is_below(each->path, path) &&
            (!only_keys || !each->is_directory || each->is_marker))
            return true;
    return false;
}

/* Whether it is a key, or has one below it. */
static bool model_counts(const name_model *self, const model_node *which)
{
    return !which->is_directory || which->is_marker || has_below(self, which->path, true);
}

static void erase(name_model *self, const char *path)
{
    for (size_t i = self->count; i-- > 0;)
        if (is_within(&self->nodes[i], 0, path))
            self->nodes[i] = self->nodes[--self->count];
}

static model_node parent_of(const char *path)
{
    model_node parent = {.is_directory = true};
    memcpy(parent.path, path, (size_t)(strrchr(path, '/') - path));
    return parent;
}

static void add(name_model *self, model_node added)
{
    for (; added.path[0] && !model_find(self, added.path); added = parent_of(added.path)) {
        assert_true(self->count < MODEL_NODES_MAX);
        added.serial = ++self->serials;
        self->nodes[self->count++] = added;
    }
}

/* Moves all that is at or below `path`, in the tree or in a removal, to `to` in the tree. */
static void move(name_model *self, uint64_t removal, const char *path, const char *to)
{
    EACH_NODE (each, self) {
        model_node was = *each;
        if (!is_within(&was, removal, path))
            continue;
        assert_true(snprintf(each->path, MODEL_PATH_SIZE, "%s%s", to, was.path + strlen(path)) <
                    MODEL_PATH_SIZE);
        each->removal = 0;
        each->is_item = false;
    }
}

/* ---- Paths ----------------------------------------------------------------------------------- */

shoal_status model_create(name_model *self, const model_node *made, bool overwrite)
{
    model_node *old = model_find(self, made->path);
    if (is_below_a_file(self, made->path))
        return SHOAL_NOT_A_DIRECTORY;
    if (old && old->is_directory) {
        old->is_marker |= made->is_directory;
        return made->is_directory ? SHOAL_OK : SHOAL_IS_A_DIRECTORY;
    }
    if (old && !overwrite)
        return SHOAL_EXISTS;
    erase(self, made->path);
    add(self, *made);
    return SHOAL_OK;
}

static shoal_status check_removal(name_model *self, const char *path, bool recursive)
{
    if (!model_find(self, path))
        return is_below_a_file(self, path) ? SHOAL_NOT_A_DIRECTORY : SHOAL_NOT_FOUND;
    return !recursive && has_below(self, path, false) ? SHOAL_NOT_EMPTY : SHOAL_OK;
}

shoal_status model_remove(name_model *self, const char *path, bool recursive)
{
    shoal_status status = check_removal(self, path, recursive);
    if (status == SHOAL_OK)
        erase(self, path);
    return status;
}

shoal_status model_rename(name_model *self, const char *path, const char *to, bool overwrite)
{
    const model_node *moved = model_find(self, path);
    const model_node *old = model_find(self, to);
    model_node parent = parent_of(to);
    if (is_below_a_file(self, moved ? to : path))
        return SHOAL_NOT_A_DIRECTORY;
    if (!moved || moved == old)
        return moved ? SHOAL_OK : SHOAL_NOT_FOUND;
    if (model_is_below(to, path))
        return SHOAL_INVALID;
    if (parent.path[0] && !model_find(self, parent.path))
        return SHOAL_NOT_FOUND;
    if (old && !overwrite)
        return SHOAL_EXISTS;
    if (old && old->is_directory != moved->is_directory)
        return old->is_directory ? SHOAL_IS_A_DIRECTORY : SHOAL_NOT_A_DIRECTORY;
    if (has_below(self, to, false))
        return SHOAL_NOT_EMPTY;
    erase(self, to);
    move(self, 0, path, to);
    return SHOAL_OK;
}

/* ---- Objects --------------------------------------------------------------------------------- */

static bool is_top_level(const char *path)
{
    return !strchr(path + 1, '/');
}

shoal_status model_check_object(name_model *self, const model_node *made, bool overwrite)
{
    bool is_bucket = is_top_level(made->path);
    const model_node *old = model_find(self, made->path);
    if (is_bucket && !made->is_directory)
        return SHOAL_INVALID;
    if (!is_bucket && !model_bucket_of(self, made->path))
        return SHOAL_NOT_FOUND;
    if (is_below_a_file(self, made->path) || (old && made->is_directory && !old->is_directory))
        return SHOAL_NOT_A_DIRECTORY;
    if (old && old->is_directory && !made->is_directory)
        return model_counts(self, old) ? SHOAL_IS_A_DIRECTORY : SHOAL_OK;
    bool exists = old && (is_bucket || !old->is_directory || old->is_marker);
    return exists && !overwrite ? SHOAL_EXISTS : SHOAL_OK;
}

shoal_status model_put_object(name_model *self, const model_node *made, bool overwrite)
{
    shoal_status status = model_check_object(self, made, overwrite);
    if (status != SHOAL_OK)
        return status;
    if (!made->is_directory)
        erase(self, made->path);
    return model_create(self, made, true);
}

static shoal_status remove_bucket(name_model *self, const char *path)
{
    if (!model_bucket_of(self, path))
        return SHOAL_NOT_FOUND;
    return has_below(self, path, true) ? SHOAL_NOT_EMPTY : model_remove(self, path, true);
}

shoal_status model_remove_object(name_model *self, const char *path, bool is_marker)
{
    if (is_top_level(path))
        return is_marker ? remove_bucket(self, path) : SHOAL_INVALID;
    if (!model_bucket_of(self, path))
        return SHOAL_NOT_FOUND;
    model_node *old = model_find(self, path);
    if (!old || (is_marker ? !old->is_marker : old->is_directory))
        return SHOAL_OK;
    old->is_marker = false;
    model_node gone = *old;
    if (!is_marker) {
        erase(self, path);
        gone = parent_of(path);
    }
    for (; !is_top_level(gone.path) && !model_counts(self, model_find(self, gone.path));
         gone = parent_of(gone.path))
        erase(self, gone.path);
    return SHOAL_OK;
}

/* ---- The trash ------------------------------------------------------------------------------- */

shoal_status model_trash(name_model *self, const char *path, bool recursive, uint64_t now_ms)
{
    shoal_status status = check_removal(self, path, recursive);
    if (status != SHOAL_OK)
        return status;
    model_find(self, path)->is_item = true;
    self->serials++;
    EACH_NODE (each, self)
        if (is_within(each, 0, path)) {
            each->removal = self->serials;
            each->removed_ms = now_ms;
        }
    return SHOAL_OK;
}

shoal_status model_restore(name_model *self, const char *path, const char *to)
{
    uint64_t newest = 0;
    EACH_NODE (each, self)
        if (strcmp(each->path, path) == 0)
            newest = MAX(newest, each->removal);
    if (!newest)
        return SHOAL_NOT_FOUND;
    if (is_below_a_file(self, to))
        return SHOAL_NOT_A_DIRECTORY;
    if (model_find(self, to))
        return SHOAL_EXISTS;
    add(self, parent_of(to));
    move(self, newest, path, to);
    return SHOAL_OK;
}

void model_discard_trash(name_model *self, uint64_t removed_until_ms)
{
    for (size_t i = self->count; i-- > 0;)
        if (self->nodes[i].removal && self->nodes[i].removed_ms <= removed_until_ms)
            self->nodes[i] = self->nodes[--self->count];
}
