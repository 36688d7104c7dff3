#include "nodes/namenode/names/files.h"

#include "nodes/namenode/names/bucket.h"
#include "nodes/namenode/names/multipart.h"
#include "src/base/text.h"
#include "src/protocol/path.h"

shoal_status place_check_version(const place *where, bytes wanted, shoal_error *error)
{
    if (!wanted.data || (where->found && bytes_equal(where->entry.info.version, wanted)))
        return SHOAL_OK;
    return path_failure(error, SHOAL_CHANGED, where->path,
                        where->found ? "is not at the version that was expected"
                                     : "does not exist, so it is not at the expected version");
}

static shoal_status find_version(editor *edit, bytes path, bytes if_version, place *out,
                                 shoal_error *error)
{
    shoal_status status = tree_find(&edit->tree, path, out, error);
    return status == SHOAL_OK ? place_check_version(out, if_version, error) : status;
}

static bool has_children(editor *edit, const entry *item)
{
    return entry_is_directory(item) && totals_read(edit->state, item->directory).children > 0;
}

/* Leaves the contents of an entry that has lost its name to be reclaimed. */
static void abandon(editor *edit, const entry *item, uint64_t time_ms)
{
    if (item->info.type == SHOAL_FILE)
        chore_add(edit, QUEUE_GARBAGE, time_ms, (chore){CHORE_FILE, .id = item->info.version});
    else if (has_children(edit, item))
        chore_add(edit, QUEUE_GARBAGE, time_ms, (chore){CHORE_TREE, .number = item->directory});
    else if (entry_is_directory(item))
        totals_delete(edit->changes, item->directory);
}

void removal_abandon(editor *edit, bytes path, const entry *item)
{
    abandon(edit, item, edit->now_ms);
    if (entry_is_directory(item) && path_parent(path).size == 1)
        multiparts_abandon(edit, item->directory);
}

void place_vacate(editor *edit, place *where)
{
    if (!where->found)
        return;
    editor_detach(edit, where);
    removal_abandon(edit, where->path, &where->entry);
}

static void set_details(entry_info *info, const naming *name)
{
    info->attributes = name->attributes;
    if (name->mtime_ns.present)
        info->mtime_ns = name->mtime_ns.value;
}

change_result change_result_for(const entry *item)
{
    return (change_result){
        .version = item->info.version, .size = item->info.size, .crc32c = item->info.crc32c};
}

/* ---- New files ------------------------------------------------------------------------------- */

shoal_status naming_check_conditions(const naming *name, const place *where, shoal_error *error)
{
    if (where->found && !name->overwrite && !name->if_version.data)
        return path_failure(error, SHOAL_EXISTS, where->path, "already exists");
    return place_check_version(where, name->if_version, error);
}

static shoal_status check_piece(editor *edit, const naming *name, shoal_error *error)
{
    if (name->part < 1 || name->part > SHOAL_MULTIPART_MAX)
        return error_set(error, SHOAL_INVALID, "a multipart's parts are numbered from 1 to %d",
                         SHOAL_MULTIPART_MAX);
    multipart target;
    return multipart_find(&edit->tree, name->path, name->id, &target, error);
}

shoal_status naming_check(editor *edit, const naming *name, place *where, shoal_error *error)
{
    shoal_status status = attributes_check(name->attributes, error);
    if (status != SHOAL_OK)
        return status;
    if (name->id.data)
        return check_piece(edit, name, error);
    status = (name->as_object ? bucket_locate : tree_locate)(&edit->tree, name->path, where, error);
    if (status != SHOAL_OK)
        return status;
    if (!where->found || !entry_is_directory(&where->entry))
        return naming_check_conditions(name, where, error);
    if (!name->as_object || entry_counts(edit->state, &where->entry))
        return path_failure(error, SHOAL_IS_A_DIRECTORY, where->path, "is a directory");

    /* It is there to be replaced, but not for the conditions to see. */
    where->found = false;
    status = naming_check_conditions(name, where, error);
    where->found = true;
    return status;
}

static change_result give_name(editor *edit, const naming *name, place *where, entry *item)
{
    item->info.mtime_ns = edit->now_ns;
    set_details(&item->info, name);
    multipart target;
    if (!name->id.data) {
        place_vacate(edit, where);
        editor_attach(edit, where, item);
    } else if (multipart_find(&edit->tree, name->path, name->id, &target, NULL) == SHOAL_OK) {
        multipart_add_piece(edit, &target, name->part, &item->info);
    }
    return change_result_for(item);
}

change_result naming_apply(editor *edit, const naming *name, place *where, bytes version,
                           const content *whole)
{
    entry file = {
        .info = {SHOAL_FILE, .size = whole->size, .version = version, .crc32c = whole->crc32c}};
    if (whole->runs.count <= ENTRY_RUNS_MAX)
        file.runs = whole->runs;
    return give_name(edit, name, where, &file);
}

static shoal_status check_link(const commit_item *item, shoal_error *error)
{
    if (item->target.size > SHOAL_PATH_MAX)
        return error_set(error, SHOAL_TOO_LARGE, "a link's target has at most %d bytes, not %zu",
                         SHOAL_PATH_MAX, item->target.size);
    if (item->target.size == 0 || memchr(item->target.data, 0, item->target.size))
        return error_set(error, SHOAL_INVALID, "a link's target cannot be empty or hold a NUL");
    if (item->extents.count || item->name.id.data)
        return error_set(error, SHOAL_INVALID, "a link cannot have extents, or be a part");
    return SHOAL_OK;
}

shoal_status change_commit(editor *edit, const void *item, change_result *result,
                           shoal_error *error)
{
    const commit_item *commit = item;
    place where;
    shoal_status status = naming_check(edit, &commit->name, &where, error);
    if (status != SHOAL_OK)
        return status;

    content whole = {0};
    status = commit->target.data
                 ? check_link(commit, error)
                 : content_check(edit, commit->extents, commit->crc32c, &whole, error);
    if (status != SHOAL_OK)
        return status;

    bytes version = editor_new_version(edit);
    if (commit->target.data) {
        entry link = {.info = {SHOAL_LINK, .version = version, .target = commit->target}};
        *result = give_name(edit, &commit->name, &where, &link);
    } else {
        content_put(edit, version, &whole);
        *result = naming_apply(edit, &commit->name, &where, version, &whole);
    }
    return SHOAL_OK;
}

/* ---- Directories and attributes -------------------------------------------------------------- */

change_result naming_mark_directory(editor *edit, const naming *name, place *where)
{
    if (!where->found)
        where->entry = editor_new_directory(edit);
    set_details(&where->entry.info, name);
    if (where->found) {
        editor_update(edit, where, true);
    } else {
        where->entry.info.is_marker = true;
        editor_attach(edit, where, &where->entry);
    }
    return change_result_for(&where->entry);
}

shoal_status change_mkdir(editor *edit, const void *item, change_result *result, shoal_error *error)
{
    const naming *name = &((const naming_item *)item)->name;
    place where;
    shoal_status status = attributes_check(name->attributes, error);
    if (status == SHOAL_OK)
        status = tree_locate(&edit->tree, name->path, &where, error);
    if (status != SHOAL_OK)
        return status;
    if (where.found && !entry_is_directory(&where.entry))
        return path_failure(error, SHOAL_EXISTS, where.path, "exists and is not a directory");

    /* The first mkdir sets the details, even if a file below has got here before it. */
    *result = where.found && where.entry.info.is_marker ? change_result_for(&where.entry)
                                                        : naming_mark_directory(edit, name, &where);
    return SHOAL_OK;
}

shoal_status change_set_attributes(editor *edit, const void *item, change_result *result,
                                   shoal_error *error)
{
    const naming *name = &((const naming_item *)item)->name;
    place where;
    shoal_status status = attributes_check(name->attributes, error);
    if (status == SHOAL_OK)
        status = find_version(edit, name->path, name->if_version, &where, error);
    if (status != SHOAL_OK)
        return status;
    set_details(&where.entry.info, name);
    editor_update(edit, &where, true);
    *result = change_result_for(&where.entry);
    return SHOAL_OK;
}

/* ---- Renaming -------------------------------------------------------------------------------- */

static shoal_status check_replacement(editor *edit, const entry *moved, const place *to,
                                      bool overwrite, shoal_error *error)
{
    if (!overwrite)
        return path_failure(error, SHOAL_EXISTS, to->path, "already exists");
    if (entry_is_directory(moved) && !entry_is_directory(&to->entry))
        return path_failure(error, SHOAL_NOT_A_DIRECTORY, to->path, "is not a directory");
    if (!entry_is_directory(moved) && entry_is_directory(&to->entry))
        return path_failure(error, SHOAL_IS_A_DIRECTORY, to->path, "is a directory");
    if (has_children(edit, &to->entry))
        return path_failure(error, SHOAL_NOT_EMPTY, to->path, "is not empty");
    return SHOAL_OK;
}

shoal_status move_check_reach(editor *edit, const entry *moved, bytes from, bytes to,
                              shoal_error *error)
{
    if (to.size <= from.size || to.size + entry_weight(edit->state, moved).reach <= SHOAL_PATH_MAX)
        return SHOAL_OK;
    return error_set(error, SHOAL_TOO_LARGE,
                     "%s holds, or has held, a path that would be over %d bytes under %s",
                     text_quote(from).text, SHOAL_PATH_MAX, text_quote(to).text);
}

static shoal_status check_move(editor *edit, const place *from, const place *to, bool overwrite,
                               shoal_error *error)
{
    if (path_within(to->path, from->path))
        return error_set(error, SHOAL_INVALID, "%s cannot be moved into itself, to %s",
                         text_quote(from->path).text, text_quote(to->path).text);
    if (to->missing.size)
        return path_failure(error, SHOAL_NOT_FOUND, path_parent(to->path), "does not exist");
    shoal_status status = move_check_reach(edit, &from->entry, from->path, to->path, error);
    if (status != SHOAL_OK)
        return status;
    return to->found ? check_replacement(edit, &from->entry, to, overwrite, error) : SHOAL_OK;
}

shoal_status change_rename(editor *edit, const void *item, change_result *result,
                           shoal_error *error)
{
    const rename_item *rename = item;
    place from;
    place to;
    shoal_status status = find_version(edit, rename->path, rename->if_version, &from, error);
    if (status == SHOAL_OK)
        status = tree_locate(&edit->tree, rename->to, &to, error);
    if (status != SHOAL_OK)
        return status;

    if (!bytes_equal(from.path, to.path)) {
        status = check_move(edit, &from, &to, rename->overwrite, error);
        if (status != SHOAL_OK)
            return status;
        place_vacate(edit, &to);
        editor_detach(edit, &from);
        editor_attach(edit, &to, &from.entry);
    }
    *result = change_result_for(&from.entry);
    return SHOAL_OK;
}

/* ---- Removing -------------------------------------------------------------------------------- */

shoal_status removal_check(editor *edit, const remove_item *remove, place *where,
                           shoal_error *error)
{
    shoal_status status = find_version(edit, remove->path, remove->if_version, where, error);
    if (status != SHOAL_OK)
        return status;
    if (where->depth == 0)
        return error_set(error, SHOAL_INVALID, "the root directory cannot be removed");
    if (!remove->recursive && has_children(edit, &where->entry))
        return path_failure(error, SHOAL_NOT_EMPTY, where->path, "is not empty");
    return SHOAL_OK;
}

shoal_status change_remove(editor *edit, const void *item, change_result *result,
                           shoal_error *error)
{
    place where;
    shoal_status status = removal_check(edit, item, &where, error);
    if (status == SHOAL_OK)
        place_vacate(edit, &where);
    *result = (change_result){0};
    return status;
}

typedef struct {
    editor *edit;
    chore *work;
    size_t prefix_size;
    size_t budget;
} tree_reclaiming;

static bool reclaim_entry(void *context, bytes key, bytes value)
{
    tree_reclaiming *self = context;
    entry item;
    if (!entry_decode(self->edit->state, value, &item))
        return false;
    /* What may be large becomes a chore of its own, as old as this one and so due as well. */
    if (item.info.type != SHOAL_FILE || !content_reclaim_whole(self->edit, item.info.version))
        abandon(self->edit, &item, self->work->position.time_ms);
    batch_delete(self->edit->changes, key);
    if (--self->budget > 0)
        return true;
    self->work->id = arena_copy(view_memory(self->edit->state),
                                bytes_slice(key, self->prefix_size, key.size - self->prefix_size));
    return false;
}

bool tree_reclaim(editor *edit, chore *self, size_t *budget)
{
    store_key key;
    bytes prefix = key_for_number(&key, KEY_ENTRY, self->number);
    tree_reclaiming entries = {edit, self, prefix.size, *budget};
    view_scan(edit->state, prefix, key_add(&key, self->id), reclaim_entry, &entries, NULL);
    *budget = entries.budget;
    if (*budget == 0)
        return false;
    totals_delete(edit->changes, self->number);
    return true;
}
