#include "nodes/namenode/names/bucket.h"

#include "src/protocol/path.h"

static shoal_status no_bucket(bytes tidy, shoal_error *error)
{
    bytes rest = tidy;
    bytes name = {0};
    path_next(&rest, &name);
    return path_failure(error, SHOAL_NOT_FOUND, bytes_slice(tidy, 0, name.size + 1),
                        "is not a bucket");
}

static shoal_status no_key(bytes tidy, shoal_error *error)
{
    return path_failure(error, SHOAL_INVALID, tidy, "is not inside a bucket");
}

static shoal_status find(const tree *names, bytes path, bool has_key, bucket_key *out,
                         shoal_error *error)
{
    bytes tidy;
    shoal_status status = path_tidy(path, out->text, &tidy, error);
    if (status != SHOAL_OK)
        return status;
    bytes rest = tidy;
    bytes name;
    if (!path_next(&rest, &name) || has_key != (rest.size > 0))
        return has_key ? no_key(tidy, error)
                       : path_failure(error, SHOAL_INVALID, tidy, "is not a top-level directory");
    out->key = has_key ? bytes_slice(rest, 1, rest.size - 1) : rest;
    out->bucket = tree_child(names, ROOT_DIRECTORY, name);
    return out->bucket ? SHOAL_OK : no_bucket(tidy, error);
}

shoal_status bucket_find(const tree *names, bytes path, bucket_key *out, shoal_error *error)
{
    return find(names, path, false, out, error);
}

shoal_status bucket_find_key(const tree *names, bytes path, bucket_key *out, shoal_error *error)
{
    return find(names, path, true, out, error);
}

shoal_status bucket_locate(const tree *names, bytes path, place *out, shoal_error *error)
{
    shoal_status status = tree_locate(names, path, out, error);
    if (out->depth > 1 || (status != SHOAL_OK && status != SHOAL_NOT_A_DIRECTORY))
        return status;
    return out->missing.size ? no_bucket(out->path, error) : no_key(out->path, error);
}

bool directory_has_keys(view *state, uint64_t directory)
{
    directory_totals totals = totals_read(state, directory);
    return totals.files > 0 || totals.markers > 0;
}

bool entry_counts(view *state, const entry *self)
{
    return !entry_is_directory(self) || self->info.is_marker ||
           directory_has_keys(state, self->directory);
}
