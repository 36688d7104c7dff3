#include "nodes/datanode/holdings.h"

#include "nodes/datanode/folder_monitor.h"
#include "src/base/log.h"

#include <inttypes.h>

/* A new replica needs room for its start and its index, however little it is to hold. */
enum { REPLICA_BYTES_MIN = 8 << 10 };

/* Counting what is on its way spreads volumes that are made together over the disks. */
static folder *roomiest_folder(datanode *node, uint64_t size_bytes)
{
    folder *best = NULL;
    double best_share = 0;
    for (size_t i = 0; i < node->folder_count; i++) {
        folder *candidate = &node->folders[i];
        if (candidate->state != FOLDER_SERVING)
            continue;
        uint64_t room = folder_free_bytes(candidate);
        double share = room < size_bytes ? 0 : (double)room / (double)(candidate->filling + 1);
        if (!best || share > best_share) {
            best = candidate;
            best_share = share;
        }
    }
    return best;
}

/* The NameNode would not have ordered another if it knew of the one that is here. */
static void report_again(datanode *node, uint64_t volume)
{
    holding *held = catalog_find_volume(node->catalog, volume);
    if (held)
        catalog_note_change(node->catalog, held, true);
    catalog_release(node->catalog, held);
}

static shoal_status create_in(datanode *node, holding *made, shoal_error *error)
{
    shoal_status status = replica_create(&made->replica, FILE_VOLUME, error);
    if (status != SHOAL_OK) {
        folder_monitor_suspect(made->folder->monitor, status);
        return status;
    }
    status = catalog_add(node->catalog, made, false, error);
    if (status != SHOAL_OK)
        (void)replica_remove(&made->replica, NULL);
    return status;
}

shoal_status holding_create(datanode *node, const order *given, uint64_t size_bytes,
                            write_quota *opening, holding **out, shoal_error *error)
{
    folder *home = roomiest_folder(node, size_bytes);
    if (!home) {
        write_quota_destroy(&opening);
        return error_set(error, SHOAL_IO, "this node has no disk in service");
    }
    holding *made = catalog_new_holding(home, (replica_id){given->volume, given->replica, 0}, 0);
    made->quota = opening;
    made->open = opening != NULL;
    made->mending = opening == NULL;
    shoal_status status =
        folder_require_room(home, MAX(size_bytes, REPLICA_BYTES_MIN), false, error);
    if (status == SHOAL_OK)
        status = folder_monitor_remember(home->monitor, error);
    if (status == SHOAL_OK)
        status = create_in(node, made, error);
    if (status == SHOAL_EXISTS)
        report_again(node, given->volume);
    if (status != SHOAL_OK)
        catalog_destroy_holding(&made);
    *out = made;
    return status;
}

shoal_status holding_find(datanode *node, const order *given, holding **out, shoal_error *error)
{
    *out = catalog_find_replica(node->catalog, given->replica);
    if (*out && (*out)->replica.id.volume == given->volume)
        return SHOAL_OK;
    catalog_release(node->catalog, *out);
    *out = NULL;
    return error_set(error, SHOAL_NOT_FOUND,
                     "replica %016" PRIx64 " of volume %016" PRIx64 " is not here", given->replica,
                     given->volume);
}

static shoal_status react(datanode *node, holding *held, const shoal_error *cause,
                          shoal_error *error)
{
    if (cause->status == SHOAL_NOT_FOUND && catalog_retire(node->catalog, held)) {
        log_warning("a replica has gone: %s", cause->message);
        (void)replica_remove(&held->replica, NULL);
    } else if (cause->status != SHOAL_NOT_FOUND) {
        held->replica.damaged = true;
        if (catalog_note_damage(node->catalog, held))
            log_warning("a replica cannot be read: %s", cause->message);
    }
    folder_monitor_suspect(held->folder->monitor, cause->status);
    return error_copy(error, cause);
}

shoal_status holding_load(datanode *node, holding *held, shoal_error *error)
{
    if (held->replica.loaded)
        return SHOAL_OK;
    shoal_error cause;
    replica_summary before = replica_summarize(&held->replica);
    if (replica_load(&held->replica, &cause) != SHOAL_OK)
        return react(node, held, &cause, error);
    replica_summary after = replica_summarize(&held->replica);
    holding_note_damage(node, held);
    if (after.stored_bytes != before.stored_bytes || after.chunk_bytes != before.chunk_bytes)
        catalog_note_change(node->catalog, held, false);
    return SHOAL_OK;
}

shoal_status holding_confirm(datanode *node, holding *held, shoal_error *error)
{
    shoal_error cause;
    uint64_t size = 0;
    replica *copy = &held->replica;
    if (disk_size(copy->disk, replica_name(copy->id, FILE_VOLUME).text, &size, &cause) != SHOAL_OK)
        return react(node, held, &cause, error);
    return holding_load(node, held, error);
}

void holding_close(datanode *node, holding *held)
{
    if (!held->quota)
        return;
    pthread_mutex_lock(&held->replica.write_lock);
    bool was_open = atomic_exchange(&held->open, false);
    write_quota_end(held->quota);
    if (was_open && held->replica.loaded)
        replica_settle(&held->replica);
    pthread_mutex_unlock(&held->replica.write_lock);
    if (was_open)
        catalog_note_change(node->catalog, held, true);
}

shoal_status holding_remove(datanode *node, holding *held, shoal_error *error)
{
    folder *home = held->folder;
    shoal_status status = replica_remove(&held->replica, error);
    folder_monitor_suspect(home->monitor, status);
    catalog_release(node->catalog, held);
    catalog_tidy(node->catalog, home);
    (void)folder_measure(home, NULL);
    return status;
}

void holding_note_damage(datanode *node, holding *held)
{
    if (catalog_note_damage(node->catalog, held)) {
        log_warning("%s is damaged", held->replica.file.name);
        folder_monitor_suspect(held->folder->monitor, SHOAL_IO);
    }
}
