#include "nodes/namenode/failover/registry.h"

#include "nodes/namenode/failover/term.h"
#include "src/base/clock.h"
#include "src/base/ticker.h"

#include <stdlib.h>

enum { SIGNINGS_PER_TERM = 2, SILENT_TERMS_MAX = 2 };

typedef struct {
    const char *key;
    int64_t revision;
    int64_t heard_us;
    namenode_record record;
} signature;

/* One reading of the registry. */
typedef struct {
    etcd_transaction source; /* holds the memory */
    signature *others;
    size_t count;
    bytes etcd_ailment;
} reading;

struct registry {
    const namenode_config *settings;
    int64_t term_us;
    char *key;
    etcd_link *link;
    ticker signer;

    pthread_mutex_t lock; /* for what follows. Only the signer changes `latest` */
    uint64_t batch_number;
    char *problem;
    int64_t reported_us;
    reading latest;
};

static int64_t when_heard(const reading *previous, const signature *found)
{
    for (size_t i = 0; i < previous->count; i++) {
        const signature *known = &previous->others[i];
        if (strcmp(known->key, found->key) == 0)
            return known->revision == found->revision ? known->heard_us : clock_now_us();
    }
    /* At first sight there is only the signer's clock to go by. */
    uint64_t now_ms = (uint64_t)clock_wall_ms();
    return clock_now_us() - (int64_t)(now_ms - MIN(found->record.time_ms, now_ms)) * US_PER_MS;
}

static void read_signatures(const registry *self, reading *next)
{
    etcd_transaction *source = &next->source;
    next->others = arena_new(&source->memory, source->pairs.count * sizeof *next->others);
    for (size_t i = 0; i < source->pairs.count; i++) {
        signature found = {source->pairs.items[i].key, source->pairs.items[i].revision};
        if (strcmp(found.key, self->key) == 0 ||
            layout_decode(source, found.key, &namenode_record_schema, &found.record, NULL) !=
                SHOAL_OK)
            continue;
        found.heard_us = when_heard(&self->latest, &found);
        next->others[next->count++] = found;
    }
    next->etcd_ailment = arena_copy(&source->memory, bytes_of(etcd_link_ailment(self->link)));
}

static void add_changes(registry *self, etcd_transaction *change)
{
    pthread_mutex_lock(&self->lock);
    namenode_record own = {bytes_of(self->settings->failover.name), self->batch_number,
                           (uint64_t)clock_wall_ms(), bytes_of(self->problem)};
    if (!self->problem && clock_now_us() - self->reported_us > STUCK_TERMS * self->term_us)
        own.problem = bytes_of("it has stopped following the journal, so its disk may hang");
    etcd_put(change, self->key, layout_encode(change, &namenode_record_schema, &own));
    pthread_mutex_unlock(&self->lock);

    /* One that is struck off in error signs again within a second. */
    int64_t dead_us = MAX((int64_t)self->settings->cluster.dead_after_ms * US_PER_MS,
                          SILENT_TERMS_MAX * self->term_us);
    for (size_t i = 0; i < self->latest.count; i++)
        if (clock_now_us() - self->latest.others[i].heard_us > dead_us)
            etcd_delete(change, self->latest.others[i].key, NULL);
}

static int64_t sign(void *context)
{
    registry *self = context;
    reading next = {0};
    etcd_begin(&next.source);
    add_changes(self, &next.source);
    etcd_get(&next.source, LAYOUT_NAMENODES, LAYOUT_END_OF(LAYOUT_NAMENODES));
    etcd_link_move_on(self->link); /* so that a member that is down gets noticed */
    if (etcd_run(&next.source, self->link, NULL) == SHOAL_OK) {
        read_signatures(self, &next);
        pthread_mutex_lock(&self->lock);
        reading previous = self->latest;
        self->latest = next;
        pthread_mutex_unlock(&self->lock);
        next = previous;
    }
    etcd_end(&next.source);
    return self->term_us / SIGNINGS_PER_TERM;
}

shoal_status registry_start(const namenode_config *settings, store *own, registry **out,
                            shoal_error *error)
{
    registry *self = *out = memory_new(sizeof *self);
    self->settings = settings;
    self->term_us = (int64_t)settings->failover.term_ms * US_PER_MS;
    self->key = memory_format(LAYOUT_NAMENODES "%s", settings->cluster.server.advertise);
    self->link = etcd_link_new(&settings->failover, ticker_goes_on, &self->signer);
    pthread_mutex_init(&self->lock, NULL);
    etcd_begin(&self->latest.source);
    registry_report(self, own, NULL);
    return ticker_start(&self->signer, "registry", sign, self, error);
}

void registry_destroy(registry **self)
{
    registry *ending = *self;
    if (!ending)
        return;
    ticker_stop(&ending->signer);
    etcd_link_destroy(&ending->link);
    etcd_end(&ending->latest.source);
    free(ending->key);
    free(ending->problem);
    free(ending);
    *self = NULL;
}

void registry_report(registry *self, store *own, const char *problem)
{
    if (!problem && own && store_is_short_of_space(own))
        problem = "the disk that holds its data_dir is full";
    pthread_mutex_lock(&self->lock);
    self->batch_number = own ? store_batch_number(own) : 0;
    self->reported_us = clock_now_us();
    free(self->problem);
    self->problem = problem ? memory_text(bytes_of(problem)) : NULL;
    pthread_mutex_unlock(&self->lock);
}

uint64_t registry_lowest_batch(registry *self)
{
    uint64_t lowest = UINT64_MAX;
    pthread_mutex_lock(&self->lock);
    for (size_t i = 0; i < self->latest.count; i++)
        lowest = MIN(lowest, self->latest.others[i].record.batch_number);
    pthread_mutex_unlock(&self->lock);
    return lowest;
}

/* ---- Status ---------------------------------------------------------------------------------- */

static bool is_up(const registry *self, const signature *other)
{
    return clock_now_us() - other->heard_us < SILENT_TERMS_MAX * self->term_us;
}

bool registry_has_heir(registry *self)
{
    bool found = false;
    pthread_mutex_lock(&self->lock);
    for (size_t i = 0; i < self->latest.count; i++) {
        const signature *other = &self->latest.others[i];
        found |= is_up(self, other) && !other->record.problem.data;
    }
    pthread_mutex_unlock(&self->lock);
    return found;
}

static node_status row_of(const registry *self, const signature *other, uint64_t batch_number,
                          arena *memory)
{
    node_status row = {
        .name = arena_copy(memory, other->record.name),
        .role = bytes_of("namenode"),
        .state = bytes_of(is_up(self, other) ? "up" : "down"),
        .peer = {arena_copy(memory, bytes_of(other->key + strlen(LAYOUT_NAMENODES))),
                 public_key_bytes(&self->settings->cluster.server.key.pair.public)},
        .silent_ms = (uint64_t)((clock_now_us() - other->heard_us) / US_PER_MS),
        .duty = bytes_of("standby"),
        .lag_batches = batch_number - MIN(other->record.batch_number, batch_number),
    };
    if (other->record.problem.data && is_up(self, other)) {
        bytes *problem = arena_new(memory, sizeof *problem);
        *problem = arena_copy(memory, other->record.problem);
        row.problems = (text_list){problem, 1};
    }
    return row;
}

void registry_describe(registry *self, uint64_t batch_number, arena *memory, cluster_status *status)
{
    bool has_heir = registry_has_heir(self);
    pthread_mutex_lock(&self->lock);
    const reading *latest = &self->latest;
    node_status *rows = arena_new(memory, (status->nodes.count + latest->count) * sizeof *rows);
    size_t count = 0;
    for (size_t i = 0; i < status->nodes.count; i++) {
        node_status *row = &rows[count++];
        *row = status->nodes.items[i];
        if (!bytes_equal(row->role, bytes_of("namenode")))
            continue;
        row->name = bytes_of(self->settings->failover.name);
        row->duty = bytes_of("leader");
        for (size_t k = 0; k < latest->count; k++)
            rows[count++] = row_of(self, &latest->others[k], batch_number, memory);
    }
    status->nodes.items = rows;
    status->nodes.count = count;
    status->failover_problem = has_heir ? arena_copy(memory, latest->etcd_ailment)
                                        : bytes_of("no standby NameNode is ready to take over");
    pthread_mutex_unlock(&self->lock);
}
