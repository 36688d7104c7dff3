#include "nodes/datanode/catalog.h"

#include <inttypes.h>
#include <stdlib.h>

typedef TAILQ_HEAD(holding_list, holding) holding_list;

struct catalog {
    catalog_options options;
    pthread_mutex_t lock;
    table by_replica;
    table by_volume;
    size_t shadowed;      /* second replicas of a volume, which wait for the NameNode to choose */
    holding_list idle;    /* loaded and not in use, least recently used first */
    holding_list retired; /* and not in use */
    holding_list unreported;
    buffer gone; /* of replica_report */
    size_t cached_bytes;
    size_t cached_count;
};

holding *catalog_new_holding(folder *home, replica_id id, uint64_t stored_bytes)
{
    holding *self = memory_new(sizeof *self);
    replica_init(&self->replica, home->disk, id, stored_bytes);
    self->folder = home;
    self->users = 1;
    self->disk_id = folder_id(home);
    return self;
}

void catalog_destroy_holding(holding **self)
{
    if (!*self)
        return;
    replica_free(&(*self)->replica);
    write_quota_destroy(&(*self)->quota);
    free(*self);
    *self = NULL;
}

catalog *catalog_new(const catalog_options *options)
{
    catalog *self = memory_new(sizeof *self);
    self->options = *options;
    pthread_mutex_init(&self->lock, NULL);
    TAILQ_INIT(&self->idle);
    TAILQ_INIT(&self->retired);
    TAILQ_INIT(&self->unreported);
    return self;
}

static holding *holding_at(table_entry *by_replica)
{
    return by_replica ? CONTAINER_OF(by_replica, holding, by_replica) : NULL;
}

static holding *first_holding(catalog *self)
{
    return holding_at(table_first(&self->by_replica));
}

static holding *next_holding(holding *held)
{
    return holding_at(table_next(&held->by_replica));
}

/* ---- The cache ------------------------------------------------------------------------------- */

static void set_idle(catalog *self, holding *held, bool idle)
{
    if (held->idle)
        TAILQ_REMOVE(&self->idle, held, idle_link);
    if (idle)
        TAILQ_INSERT_TAIL(&self->idle, held, idle_link);
    held->idle = idle;
}

static void set_cached(catalog *self, holding *held, bool cached)
{
    self->cached_bytes -= held->cached_bytes;
    self->cached_count -= held->cached;
    held->cached = cached;
    held->cached_bytes = cached ? replica_memory_bytes(&held->replica) : 0;
    self->cached_bytes += held->cached_bytes;
    self->cached_count += held->cached;
    set_idle(self, held, cached);
}

/* Spares the latest, so that an index larger than the cache is not loaded for every read. */
static void evict(catalog *self, const holding *latest)
{
    while (self->cached_bytes > self->options.index_bytes ||
           self->cached_count > self->options.descriptors) {
        holding *oldest = TAILQ_FIRST(&self->idle);
        if (!oldest || oldest == latest)
            return;
        set_cached(self, oldest, false);
        replica_unload(&oldest->replica);
    }
}

static holding *use(catalog *self, holding *held)
{
    if (held && held->users++ == 0)
        set_idle(self, held, false);
    return held;
}

static void stop_using(catalog *self, holding *held)
{
    if (--held->users > 0)
        return;
    set_cached(self, held, held->replica.loaded && !held->retired);
    if (held->retired)
        TAILQ_INSERT_TAIL(&self->retired, held, idle_link);
    evict(self, held);
}

holding *catalog_find_volume(catalog *self, uint64_t volume)
{
    pthread_mutex_lock(&self->lock);
    table_entry *entry = table_find(&self->by_volume, table_key(&volume));
    holding *held = use(self, entry ? CONTAINER_OF(entry, holding, by_volume) : NULL);
    pthread_mutex_unlock(&self->lock);
    return held;
}

holding *catalog_find_replica(catalog *self, uint64_t replica)
{
    pthread_mutex_lock(&self->lock);
    holding *held = use(self, holding_at(table_find(&self->by_replica, table_key(&replica))));
    pthread_mutex_unlock(&self->lock);
    return held;
}

holding *catalog_find_source(catalog *self, uint64_t volume, uint64_t except_replica)
{
    holding *held = catalog_find_volume(self, volume);
    if (!held || held->replica.id.replica != except_replica)
        return held;
    catalog_release(self, held);
    pthread_mutex_lock(&self->lock);
    held = first_holding(self);
    while (held &&
           (held->replica.id.volume != volume || held->replica.id.replica == except_replica))
        held = next_holding(held);
    use(self, held);
    pthread_mutex_unlock(&self->lock);
    return held;
}

void catalog_release(catalog *self, holding *held)
{
    if (!held)
        return;
    pthread_mutex_lock(&self->lock);
    stop_using(self, held);
    pthread_mutex_unlock(&self->lock);
}

/* ---- Reports --------------------------------------------------------------------------------- */

replica_report catalog_report(holding *held)
{
    replica_summary summary = replica_summarize(&held->replica);
    return (replica_report){.volume = held->replica.id.volume,
                            .replica = held->replica.id.replica,
                            .disk = held->disk_id,
                            .stored_bytes = summary.stored_bytes,
                            .chunk_bytes = summary.chunk_bytes,
                            .chunks = summary.chunks,
                            .open = held->open,
                            .damaged = held->replica.damaged};
}

static void set_unreported(catalog *self, holding *held, bool unreported)
{
    if (unreported && !held->unreported)
        TAILQ_INSERT_TAIL(&self->unreported, held, change_link);
    else if (!unreported && held->unreported)
        TAILQ_REMOVE(&self->unreported, held, change_link);
    held->unreported = unreported;
}

static void recount(catalog *self, holding *held)
{
    uint64_t size = held->retired ? 0 : replica_summarize(&held->replica).stored_bytes;
    held->folder->used_bytes += size - held->counted_bytes;
    held->counted_bytes = size;
    bool filling = !held->retired && (held->open || held->mending);
    held->folder->filling += (unsigned)filling - held->filling;
    held->filling = filling;
    held->reported_damaged = held->replica.damaged;
    set_unreported(self, held, !held->retired);
}

static void unlock(catalog *self, bool news)
{
    pthread_mutex_unlock(&self->lock);
    if (news)
        self->options.on_news(self->options.context);
}

void catalog_note_change(catalog *self, holding *held, bool news)
{
    pthread_mutex_lock(&self->lock);
    news |= held->replica.damaged && !held->reported_damaged;
    recount(self, held);
    unlock(self, news);
}

bool catalog_note_damage(catalog *self, holding *held)
{
    pthread_mutex_lock(&self->lock);
    bool news = held->replica.damaged && !held->reported_damaged;
    if (news)
        recount(self, held);
    unlock(self, news);
    return news;
}

void catalog_report_all(catalog *self)
{
    pthread_mutex_lock(&self->lock);
    buffer_free(&self->gone);
    for (holding *held = first_holding(self); held; held = next_holding(held))
        set_unreported(self, held, true);
    pthread_mutex_unlock(&self->lock);
}

bool catalog_take_changes(catalog *self, size_t limit, buffer *out)
{
    pthread_mutex_lock(&self->lock);
    size_t gone = MIN(self->gone.size / sizeof(replica_report), limit);
    size_t gone_size = gone * sizeof(replica_report);
    self->gone.size -= gone_size;
    buffer_append(out, bytes_slice(buffer_bytes(&self->gone), self->gone.size, gone_size));
    for (size_t count = gone; count < limit && !TAILQ_EMPTY(&self->unreported); count++) {
        holding *held = TAILQ_FIRST(&self->unreported);
        replica_report report = catalog_report(held);
        buffer_append(out, bytes_at(&report, sizeof report));
        set_unreported(self, held, false);
    }
    bool more = self->gone.size > 0 || !TAILQ_EMPTY(&self->unreported);
    pthread_mutex_unlock(&self->lock);
    return more;
}

/* ---- Coming and going ------------------------------------------------------------------------ */

static void list_volume(catalog *self, holding *held)
{
    bytes key = table_key(&held->replica.id.volume);
    self->shadowed -= held->shadowed;
    held->shadowed = table_find(&self->by_volume, key) != NULL;
    self->shadowed += held->shadowed;
    if (!held->shadowed)
        table_add(&self->by_volume, &held->by_volume, key);
}

static void insert(catalog *self, holding *held)
{
    table_add(&self->by_replica, &held->by_replica, table_key(&held->replica.id.replica));
    list_volume(self, held);
    recount(self, held);
}

static void take_out(catalog *self, holding *held)
{
    table_remove(&self->by_replica, &held->by_replica);
    if (held->shadowed)
        self->shadowed--;
    else
        table_remove(&self->by_volume, &held->by_volume);
    held->retired = true;
    held->open = false;
    recount(self, held);
}

static void retire(catalog *self, holding *held)
{
    take_out(self, use(self, held));
    replica_report report = catalog_report(held);
    report.gone = true;
    buffer_append(&self->gone, bytes_at(&report, sizeof report));
    stop_using(self, held);
}

static void promote_shadowed(catalog *self)
{
    for (holding *held = first_holding(self); held && self->shadowed; held = next_holding(held)) {
        if (held->shadowed)
            list_volume(self, held);
    }
}

shoal_status catalog_add(catalog *self, holding *added, bool found, shoal_error *error)
{
    const replica_id *id = &added->replica.id;
    shoal_status status = SHOAL_OK;
    pthread_mutex_lock(&self->lock);
    if (table_find(&self->by_replica, table_key(&id->replica)) ||
        (!found && table_find(&self->by_volume, table_key(&id->volume))))
        status = error_set(error, SHOAL_EXISTS, "volume %016" PRIx64 " already has a replica here",
                           id->volume);
    else if (!found && added->folder->state != FOLDER_SERVING)
        status = error_set(error, SHOAL_IO, "the disk has left service");
    else
        insert(self, added);
    unlock(self, status == SHOAL_OK);
    return status;
}

bool catalog_retire(catalog *self, holding *held)
{
    pthread_mutex_lock(&self->lock);
    bool present = !held->retired;
    if (present) {
        retire(self, held);
        promote_shadowed(self);
    }
    unlock(self, present);
    return present;
}

void catalog_retire_folder(catalog *self, const folder *home)
{
    pthread_mutex_lock(&self->lock);
    for (holding *held = first_holding(self), *next = NULL; held; held = next) {
        next = next_holding(held);
        if (held->folder == home)
            retire(self, held);
    }
    promote_shadowed(self);
    unlock(self, true);
}

bool catalog_replace(catalog *self, holding *old, holding *next)
{
    pthread_mutex_lock(&self->lock);
    bool present = !old->retired;
    if (present) {
        take_out(self, old);
        insert(self, next);
    }
    unlock(self, present);
    return present;
}

void catalog_tidy(catalog *self, const folder *home)
{
    for (;;) {
        pthread_mutex_lock(&self->lock);
        holding *held = TAILQ_FIRST(&self->retired);
        while (held && home && held->folder != home)
            held = TAILQ_NEXT(held, idle_link);
        if (held)
            TAILQ_REMOVE(&self->retired, held, idle_link);
        pthread_mutex_unlock(&self->lock);
        if (!held)
            return;
        catalog_destroy_holding(&held);
    }
}

void catalog_destroy(catalog **self)
{
    if (!*self)
        return;
    for (holding *held = first_holding(*self); held; held = first_holding(*self)) {
        if (held->replica.loaded)
            replica_settle(&held->replica);
        retire(*self, held);
    }
    catalog_tidy(*self, NULL);
    buffer_free(&(*self)->gone);
    pthread_mutex_destroy(&(*self)->lock);
    free(*self);
    *self = NULL;
}
