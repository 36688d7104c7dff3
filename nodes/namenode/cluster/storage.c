/* The cluster map's side of the store: loading its records, writing them, and following the live
 * sets. */
#include "nodes/namenode/cluster/edge.h"

#include <inttypes.h>
#include <stdlib.h>

/* ---- Loading --------------------------------------------------------------------------------- */

typedef struct {
    cluster_map *map;
    view *state;
    shoal_error failure;
} loading;

static bool load_record(void *context, bytes key, bytes value)
{
    loading *self = context;
    if (records_load(self->map, key, value, &self->failure) != SHOAL_OK)
        return false;
    if (key.data[0] != RECORD_VOLUME)
        return true;
    uint64_t id = records_key_number(key);
    live_summary summary;
    if (live_set_summary(self->state, id, &summary, &self->failure) != SHOAL_OK)
        return false;
    arena_clear(view_memory(self->state));
    if (!summary.known)
        error_format(&self->failure, SHOAL_CORRUPT, "volume %016" PRIx64 " has no live set", id);
    cluster_map_observe(self->map, id, &summary);
    return summary.known;
}

shoal_status edge_load(cluster *self, shoal_error *error)
{
    view *records = store_view(self->options.store);
    loading progress = {self->map, store_view(self->options.store), {SHOAL_OK}};
    shoal_status status = SHOAL_OK;
    for (const char *letter = RECORD_LETTERS; *letter && status == SHOAL_OK; letter++) {
        status = view_scan(records, bytes_at(letter, 1), (bytes){0}, load_record, &progress, error);
        if (progress.failure.status != SHOAL_OK)
            status = error_copy(error, &progress.failure);
    }
    view_release(&progress.state);
    view_release(&records);
    if (status == SHOAL_OK && !self->map->history.cluster)
        history_found(self->map);
    return status;
}

/* ---- Live sets ------------------------------------------------------------------------------- */

typedef struct {
    table_entry entry;
    uint64_t volume;
    live_summary summary;
} observation;

void cluster_observe(void *context, uint64_t volume_id, const live_summary *summary)
{
    cluster *self = context;
    pthread_mutex_lock(&self->observed_lock);
    table_entry *entry = table_find(&self->observed, table_key(&volume_id));
    observation *latest = entry ? CONTAINER_OF(entry, observation, entry) : NULL;
    if (!latest) {
        latest = memory_new(sizeof *latest);
        latest->volume = volume_id;
        table_add(&self->observed, &latest->entry, table_key(&latest->volume));
    }
    latest->summary = *summary;
    pthread_mutex_unlock(&self->observed_lock);
}

void edge_take_observations(cluster *self)
{
    pthread_mutex_lock(&self->observed_lock);
    table taken = self->observed;
    self->observed = (table){0};
    pthread_mutex_unlock(&self->observed_lock);
    for (table_entry *entry; (entry = table_first(&taken));) {
        observation *latest = CONTAINER_OF(entry, observation, entry);
        cluster_map_observe(self->map, latest->volume, &latest->summary);
        table_remove(&taken, entry);
        free(latest);
    }
}

shoal_status edge_live_slots(void *context, uint64_t volume_id, arena *memory, bytes *out,
                             shoal_error *error)
{
    cluster *self = context;
    view *state = store_view(self->options.store);
    shoal_status status = live_set_bitmap(state, volume_id, memory, out, error);
    view_release(&state);
    return status;
}

/* ---- Writing --------------------------------------------------------------------------------- */

uint64_t edge_batch_number(void *context)
{
    const cluster *self = context;
    return writer_batch_number(self->writer);
}

/* A volume can pass through several states between two batches, and each step can be repeated. */
static shoal_status advance_live_set(batch *changes, const record_change *change,
                                     shoal_error *error)
{
    shoal_status status = live_set_open(changes, change->volume, error);
    if (status == SHOAL_OK && change->state >= VOLUME_SEALED)
        status = live_set_seal(changes, change->volume, error);
    if (status == SHOAL_OK && change->state == VOLUME_GONE)
        status = live_set_forget(changes, change->volume, error);
    return status;
}

static shoal_status apply(writer_job *job, batch *changes, shoal_error *error)
{
    cluster *self = CONTAINER_OF(job, cluster, job);
    const record_batch *records = self->writing;
    shoal_status status = SHOAL_OK;
    while (self->applied < records->count && status == SHOAL_OK && !batch_is_full(changes)) {
        const record_change *change = &records->items[self->applied++];
        bytes key = bytes_at(change->key, sizeof change->key);
        if (change->value.data)
            batch_put(changes, key, change->value);
        else
            batch_delete(changes, key);
        if (change->volume)
            status = advance_live_set(changes, change, error);
    }
    job->unfinished = self->applied < records->count;
    return status;
}

static void on_written(task *work)
{
    cluster *self = CONTAINER_OF(work, cluster, written);
    cluster_map *map = edge_enter(self);
    edge_take_observations(self);
    records_written(map, self->write_failure.status == SHOAL_OK ? NULL : &self->write_failure);
    if (self->starting)
        loop_stop(self->events);
    self->starting = false;
}

static void on_done(writer_job *job, const shoal_error *failure)
{
    cluster *self = CONTAINER_OF(job, cluster, job);
    if (job->unfinished && !failure)
        return;
    self->write_failure = failure ? *failure : (shoal_error){SHOAL_OK};
    loop_post(self->events, &self->written, on_written);
}

void edge_write(void *context, const record_batch *changes)
{
    cluster *self = context;
    self->writing = changes;
    self->applied = 0;
    self->job = (writer_job){.apply = apply, .done = on_done};
    writer_submit(self->writer, &self->job);
}
