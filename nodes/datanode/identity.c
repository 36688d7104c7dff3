#include "nodes/datanode/identity.h"

#include "nodes/datanode/volume/stamp.h"

static const char *const names[IDENTITY_COPIES] = {"identity-1", "identity-2"};

enum { DISK, NODE, CLUSTER, EPOCH, BATCH, SEQUENCE };

static stamp stamp_of(const identity *value)
{
    const standing *shared = &value->standing;
    return (stamp){.magic = {'S', 'H', 'O', 'A', 'L', 'D', 'S', 'K'},
                   .fields = {[DISK] = value->disk,
                              [NODE] = shared->node,
                              [CLUSTER] = shared->seen.cluster,
                              [EPOCH] = shared->seen.epoch,
                              [BATCH] = shared->seen.batch,
                              [SEQUENCE] = shared->sequence}};
}

static shoal_status read_copy(disk *folder, const char *name, identity *out, shoal_error *error)
{
    disk_file file;
    stamp found = stamp_of(&(identity){0});
    shoal_status status = disk_open(folder, name, DISK_EXISTING, &file, error);
    if (status == SHOAL_OK)
        status = stamp_read(&file, &found, error);
    disk_close(&file);
    const uint64_t *at = found.fields;
    *out = (identity){at[DISK], {at[NODE], {at[CLUSTER], at[EPOCH], at[BATCH]}, at[SEQUENCE]}};
    return status;
}

shoal_status identity_read(disk *folder, identity *out, shoal_error *error)
{
    shoal_error failure = {SHOAL_NOT_FOUND, "it has no identity"};
    *out = (identity){0};
    for (size_t i = 0; i < IDENTITY_COPIES; i++) {
        identity copy;
        shoal_error cause;
        shoal_status status = read_copy(folder, names[i], &copy, &cause);
        if (status == SHOAL_INVALID)
            return error_copy(error, &cause);
        if (status == SHOAL_OK && copy.standing.sequence >= out->standing.sequence)
            *out = copy;
        else if (status != SHOAL_OK && status != SHOAL_NOT_FOUND && status != SHOAL_CORRUPT)
            failure = cause;
    }
    return out->disk != 0 ? SHOAL_OK : error_copy(error, &failure);
}

static shoal_status write_copy(disk_file *file, disk *folder, const char *name, const stamp *value,
                               shoal_error *error)
{
    bool opening = !file->disk;
    shoal_status status =
        opening ? disk_open(folder, name, DISK_EXISTING_OR_NEW, file, error) : SHOAL_OK;
    if (status == SHOAL_OK)
        status = stamp_write(file, value, error);
    if (status == SHOAL_OK)
        status = disk_sync(file, error);
    if (status == SHOAL_OK && opening)
        status = disk_sync_names(folder, error);
    if (status != SHOAL_OK && opening)
        disk_close(file);
    return status;
}

shoal_status identity_write(identity_files *files, disk *folder, const identity *value,
                            shoal_error *error)
{
    stamp stored = stamp_of(value);
    bool written = false;
    for (size_t i = 0; i < IDENTITY_COPIES; i++) {
        shoal_status status = write_copy(&files->copies[i], folder, names[i], &stored, error);
        if (status != SHOAL_OK && status != SHOAL_NO_SPACE)
            return status;
        written |= status == SHOAL_OK;
    }
    return written ? SHOAL_OK : SHOAL_NO_SPACE;
}

shoal_status identity_check(identity_files *files, disk *folder, shoal_error *error)
{
    bool found = false;
    for (size_t i = 0; i < IDENTITY_COPIES; i++) {
        uint64_t size = 0;
        shoal_status status = disk_size(folder, names[i], &size, error);
        if (status == SHOAL_NOT_FOUND)
            disk_close(&files->copies[i]);
        else if (status != SHOAL_OK)
            return status;
        found |= status == SHOAL_OK;
    }
    return found ? SHOAL_OK : error_set(error, SHOAL_NOT_FOUND, "its identity has gone");
}

void identity_close(identity_files *files)
{
    for (size_t i = 0; i < IDENTITY_COPIES; i++)
        disk_close(&files->copies[i]);
}
