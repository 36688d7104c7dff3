#include "nodes/datanode/inventory.h"

#include "src/base/log.h"

#include <stdlib.h>

typedef struct {
    replica_id id;
    replica_file_kind kind;
} found_file;

static void collect(void *files, const char *name)
{
    found_file file;
    if (replica_parse_name(name, &file.id, &file.kind))
        buffer_append(files, bytes_at(&file, sizeof file));
}

static int compare(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

/* Brings a replica's files together: the newest generation first, and its volume file first. */
static int by_replica(const void *first, const void *second)
{
    const found_file *a = first;
    const found_file *b = second;
    int order = compare(a->id.volume, b->id.volume);
    order = order ? order : compare(a->id.replica, b->id.replica);
    order = order ? order : compare(b->id.generation, a->id.generation);
    return order ? order : compare(a->kind, b->kind);
}

static void add(folder *home, catalog *into, replica_id id)
{
    uint64_t size = 0;
    replica_file_name name = replica_name(id, FILE_VOLUME);
    shoal_error cause;
    /* One unreadable inode is one lost replica, and not a reason to lose the rest. */
    shoal_status status = disk_size(home->disk, name.text, &size, &cause);
    holding *held = catalog_new_holding(home, id, size);
    if (status == SHOAL_OK)
        status = catalog_add(into, held, true, &cause);
    if (status == SHOAL_OK) {
        catalog_release(into, held);
        return;
    }
    log_warning("leaving out %s: %s", name.text, cause.message);
    catalog_destroy_holding(&held);
}

static void sort_out(folder *home, catalog *into, found_file *files, size_t count)
{
    qsort(files, count, sizeof *files, by_replica);
    const replica_id *current = NULL;
    for (const found_file *file = files; file < files + count; file++) {
        if (current && (current->volume != file->id.volume || current->replica != file->id.replica))
            current = NULL;
        if (!current && file->kind == FILE_VOLUME) {
            current = &file->id;
            add(home, into, file->id);
        } else if (!current || file->kind != FILE_INDEX ||
                   file->id.generation != current->generation) {
            (void)disk_remove(home->disk, replica_name(file->id, file->kind).text, NULL);
        }
    }
}

shoal_status inventory_take(folder *home, catalog *into, shoal_error *error)
{
    buffer files = {0};
    /* A killed process may have left a new name that is not durable, and we are about to rely on
     * it. */
    shoal_status status = disk_sync_names(home->disk, error);
    if (status == SHOAL_OK)
        status = disk_list(home->disk, collect, &files, error);
    if (status == SHOAL_OK && files.size > 0)
        sort_out(home, into, (found_file *)files.data, files.size / sizeof(found_file));
    buffer_free(&files);
    return status;
}

shoal_status inventory_is_empty(folder *home, bool *empty, shoal_error *error)
{
    buffer files = {0};
    shoal_status status = disk_list(home->disk, collect, &files, error);
    *empty = files.size == 0;
    buffer_free(&files);
    return status;
}
