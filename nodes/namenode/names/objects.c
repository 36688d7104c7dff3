#include "nodes/namenode/names/objects.h"

#include "nodes/namenode/names/bucket.h"
#include "src/protocol/path.h"

enum { BUCKET_LEVEL = 1 }; /* among a place's parents */

/* A path that is not valid is left for whatever locates it to refuse. */
static bool is_top_level(bytes path)
{
    char text[SHOAL_PATH_MAX + 1];
    bytes tidy;
    return path_tidy(path, text, &tidy, NULL) == SHOAL_OK && tidy.size > 1 &&
           path_parent(tidy).size == 1;
}

shoal_status change_put_marker(editor *edit, const void *item, change_result *result,
                               shoal_error *error)
{
    const naming *name = &((const naming_item *)item)->name;
    bool is_bucket = is_top_level(name->path);
    place where;
    shoal_status status = attributes_check(name->attributes, error);
    if (status == SHOAL_OK)
        status = (is_bucket ? tree_locate : bucket_locate)(&edit->tree, name->path, &where, error);
    if (status != SHOAL_OK)
        return status;
    if (where.found && !entry_is_directory(&where.entry))
        return path_failure(error, SHOAL_NOT_A_DIRECTORY, where.path, "is not a directory");

    bool has_directory = where.found;
    where.found = has_directory && (is_bucket || where.entry.info.is_marker);
    status = naming_check_conditions(name, &where, error);
    if (status != SHOAL_OK)
        return status;
    where.found = has_directory;
    if (has_directory) {
        where.entry.info.version = editor_new_version(edit);
        where.entry.info.mtime_ns = edit->now_ns;
    }
    *result = naming_mark_directory(edit, name, &where);
    return SHOAL_OK;
}

/* Locates the parent at `level` of a place. */
static void locate_parent(editor *edit, const place *child, size_t level, place *out)
{
    bytes path = child->path;
    for (size_t i = level; i < child->depth; i++)
        path = path_parent(path);
    tree_locate(&edit->tree, path, out, NULL);
}

/* Removes the directories that no longer count, now that `gone` is vacant. Listings would hide
 * them, but only by passing over each. */
static void prune_parents(editor *edit, const place *gone)
{
    size_t level = gone->depth;
    while (level > BUCKET_LEVEL && !directory_has_keys(edit->state, gone->parents[level - 1]))
        level--;
    /* The first that has no keys stays if it is the bucket or a marker. None below it is either. */
    for (size_t end = MIN(level + 2, gone->depth); level < end; level++) {
        place parent;
        locate_parent(edit, gone, level, &parent);
        if (parent.found && level > BUCKET_LEVEL && !parent.entry.info.is_marker) {
            place_vacate(edit, &parent);
            return;
        }
    }
}

/* Leaves `out->found` false unless there is an object of the kind that is wanted. */
static shoal_status find_object(editor *edit, bytes path, bytes if_version, bool wants_marker,
                                place *out, shoal_error *error)
{
    shoal_status status = bucket_locate(&edit->tree, path, out, error);
    if (status != SHOAL_OK && status != SHOAL_NOT_A_DIRECTORY)
        return status;
    out->found =
        out->found && (wants_marker ? out->entry.info.is_marker : !entry_is_directory(&out->entry));
    return place_check_version(out, if_version, error);
}

shoal_status change_remove_object(editor *edit, const void *item, change_result *result,
                                  shoal_error *error)
{
    const remove_item *remove = item;
    if (remove->to_trash || remove->recursive)
        return error_set(error, SHOAL_INVALID,
                         "`as_object` cannot go with `to_trash` or `recursive`");
    place where;
    shoal_status status = find_object(edit, remove->path, remove->if_version, false, &where, error);
    if (status == SHOAL_OK && where.found) {
        place_vacate(edit, &where);
        prune_parents(edit, &where);
    }
    *result = (change_result){0};
    return status;
}

static shoal_status remove_bucket(editor *edit, const naming *name, shoal_error *error)
{
    place where;
    shoal_status status = tree_locate(&edit->tree, name->path, &where, error);
    if (status != SHOAL_OK)
        return status;
    if (!where.found || !entry_is_directory(&where.entry))
        return path_failure(error, SHOAL_NOT_FOUND, where.path, "is not a bucket");
    if (directory_has_keys(edit->state, where.entry.directory))
        return path_failure(error, SHOAL_NOT_EMPTY, where.path, "is not empty");
    status = place_check_version(&where, name->if_version, error);
    if (status == SHOAL_OK)
        place_vacate(edit, &where);
    return status;
}

shoal_status change_remove_marker(editor *edit, const void *item, change_result *result,
                                  shoal_error *error)
{
    const naming *name = &((const naming_item *)item)->name;
    *result = (change_result){0};
    if (is_top_level(name->path))
        return remove_bucket(edit, name, error);
    place where;
    shoal_status status = find_object(edit, name->path, name->if_version, true, &where, error);
    if (status != SHOAL_OK || !where.found)
        return status;
    if (directory_has_keys(edit->state, where.entry.directory)) {
        where.entry.info.attributes = (text_pairs){0};
        editor_update(edit, &where, false);
    } else {
        place_vacate(edit, &where);
        prune_parents(edit, &where);
    }
    return SHOAL_OK;
}
