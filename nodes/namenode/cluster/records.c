#include "nodes/namenode/cluster/records.h"

#include "nodes/namenode/cluster/members.h"
#include "nodes/namenode/cluster/tracker.h"
#include "src/base/log.h"

#include <endian.h>
#include <inttypes.h>
#include <stdlib.h>

enum { RECORD_CLUSTER = 'C', RECORD_EPOCH = 'E', RECORD_NODE = 'N' };

#define RETRY_US (200 * US_PER_MS)

typedef struct {
    uint64_t id;
    bytes lease_key;
    bytes refusal;
    bytes witness;
    uint64_t recoveries;
    bool reclaim_paused;
} cluster_record;

typedef struct {
    node_label label;
    bool draining;
    uint64_t checked_incarnation;
    bytes folders;
} node_record;

typedef struct {
    uint64_t node;
    uint64_t id;
    bool suspect;
} replica_record;

typedef struct {
    uint64_t scrubbed_ms;
    ARRAY_OF(replica_record) replicas;
} volume_record;

static const wire_field cluster_fields[] = {
    WIRE_FIELD(cluster_record, id, WIRE_U64),
    WIRE_FIELD(cluster_record, lease_key, WIRE_BINARY),
    WIRE_FIELD(cluster_record, refusal, WIRE_TEXT),
    WIRE_FIELD(cluster_record, witness, WIRE_TEXT),
    WIRE_FIELD(cluster_record, recoveries, WIRE_U64),
    WIRE_FIELD(cluster_record, reclaim_paused, WIRE_BOOL),
};
static const wire_schema cluster_schema = WIRE_SCHEMA(cluster_record, cluster_fields);

static const wire_field epoch_fields[] = {
    WIRE_FIELD(epoch_record, id, WIRE_U64),
    WIRE_FIELD(epoch_record, after_batch, WIRE_U64),
};
static const wire_schema epoch_schema = WIRE_SCHEMA(epoch_record, epoch_fields);

static const wire_field node_fields[] = {
    WIRE_FIELD(node_record, label.name, WIRE_TEXT),
    WIRE_FIELD(node_record, label.address, WIRE_TEXT),
    WIRE_FIELD(node_record, label.rack, WIRE_TEXT),
    WIRE_FIELD(node_record, label.host, WIRE_TEXT),
    WIRE_FIELD(node_record, label.key, WIRE_BINARY),
    WIRE_FIELD(node_record, draining, WIRE_BOOL),
    WIRE_FIELD(node_record, checked_incarnation, WIRE_U64),
    WIRE_FIELD(node_record, folders, WIRE_BINARY),
};
static const wire_schema node_schema = WIRE_SCHEMA(node_record, node_fields);

static const wire_field replica_fields[] = {
    WIRE_FIELD(replica_record, node, WIRE_U64),
    WIRE_FIELD(replica_record, id, WIRE_U64),
    WIRE_FIELD(replica_record, suspect, WIRE_BOOL),
};
static const wire_schema replica_schema = WIRE_SCHEMA(replica_record, replica_fields);

static const wire_field volume_fields[] = {
    WIRE_FIELD(volume_record, scrubbed_ms, WIRE_U64),
    WIRE_NESTED(volume_record, replicas, WIRE_LIST, &replica_schema),
};
static const wire_schema volume_schema = WIRE_SCHEMA(volume_record, volume_fields);

/* ---- Loading --------------------------------------------------------------------------------- */

static shoal_status load_cluster(cluster_map *map, bytes value, shoal_error *error)
{
    cluster_record record;
    shoal_status status = wire_decode(value, &cluster_schema, &map->scratch, &record, error);
    if (status != SHOAL_OK)
        return status;
    if (record.lease_key.size != LEASE_KEY_SIZE || map->history.cluster)
        return error_set(error, SHOAL_CORRUPT, "it is not the one identity of the cluster");
    map->history.cluster = record.id;
    map->history.recoveries = record.recoveries;
    map->history.reclaim_paused = record.reclaim_paused;
    memcpy(map->history.lease_key.bytes, record.lease_key.data, LEASE_KEY_SIZE);
    if (record.refusal.data)
        map->history.refusal = memory_text(record.refusal);
    if (record.witness.data)
        map->history.witness = memory_text(record.witness);
    return SHOAL_OK;
}

static shoal_status load_epoch(cluster_map *map, bytes value, shoal_error *error)
{
    epoch_record record;
    shoal_status status = wire_decode(value, &epoch_schema, &map->scratch, &record, error);
    if (status == SHOAL_OK)
        buffer_append(&map->history.epochs, bytes_at(&record, sizeof record));
    return status;
}

static shoal_status load_node(cluster_map *map, uint64_t id, bytes value, shoal_error *error)
{
    node_record record;
    shoal_status status = wire_decode(value, &node_schema, &map->scratch, &record, error);
    if (status != SHOAL_OK)
        return status;
    node *member = members_add(map, id, &record.label);
    member->draining = record.draining;
    buffer_append(&member->folders, record.folders);
    member->incarnation = member->checked_incarnation = record.checked_incarnation;
    return SHOAL_OK;
}

static shoal_status load_volume(cluster_map *map, uint64_t id, bytes value, shoal_error *error)
{
    volume_record record;
    shoal_status status = wire_decode(value, &volume_schema, &map->scratch, &record, error);
    if (status != SHOAL_OK)
        return status;
    if (record.replicas.count > LISTED_MAX)
        return error_set(error, SHOAL_CORRUPT, "it lists %zu replicas", record.replicas.count);
    volume *subject = tracker_add_volume(map, id, VOLUME_SEALED);
    subject->scrubbed_us = us_of_ms(MIN(record.scrubbed_ms, (uint64_t)map->now_us / US_PER_MS));
    for (size_t i = 0; i < record.replicas.count; i++) {
        const replica_record *listed = &record.replicas.items[i];
        node *holder = members_find(map, listed->node);
        if (!holder) /* it has been forgotten */
            continue;
        replica *copy = tracker_add_replica(map, subject, holder, listed->id);
        copy->listed = true;
        copy->suspect = listed->suspect;
        tracker_set_state(map, copy, listed->suspect ? REPLICA_UNCHECKED : REPLICA_WHOLE);
    }
    return SHOAL_OK;
}

uint64_t records_key_number(bytes key)
{
    uint64_t number;
    memcpy(&number, key.data + 1, sizeof number);
    return be64toh(number);
}

shoal_status records_load(cluster_map *map, bytes key, bytes value, shoal_error *error)
{
    if (key.size != RECORD_KEY_SIZE)
        return error_set(error, SHOAL_CORRUPT, "a cluster record has a key of %zu bytes", key.size);
    uint64_t number = records_key_number(key);
    shoal_status status = key.data[0] == RECORD_CLUSTER ? load_cluster(map, value, error)
                          : key.data[0] == RECORD_EPOCH ? load_epoch(map, value, error)
                          : key.data[0] == RECORD_NODE  ? load_node(map, number, value, error)
                                                        : load_volume(map, number, value, error);
    arena_clear(&map->scratch);
    if (status != SHOAL_OK)
        return error_wrap(error, status, "cluster record %c %016" PRIx64, key.data[0], number);
    return SHOAL_OK;
}

/* ---- Without a cluster map ------------------------------------------------------------------- */

static const uint8_t CLUSTER_KEY[RECORD_KEY_SIZE] = {RECORD_CLUSTER};

/* Zeros if there is none. */
static shoal_status read_cluster(view *state, cluster_record *out, shoal_error *error)
{
    bytes value;
    *out = (cluster_record){0};
    shoal_status status =
        view_get(state, bytes_at(CLUSTER_KEY, RECORD_KEY_SIZE), view_memory(state), &value, error);
    if (status == SHOAL_OK && value.data)
        status = wire_decode(value, &cluster_schema, view_memory(state), out, error);
    return status;
}

typedef struct {
    arena *memory;
    buffer peers;
} peer_scan;

static bool collect_peer(void *context, bytes key, bytes value)
{
    (void)key;
    peer_scan *scan = context;
    node_record record;
    if (wire_decode(arena_copy(scan->memory, value), &node_schema, scan->memory, &record, NULL) ==
        SHOAL_OK)
        buffer_append(&scan->peers,
                      bytes_at(&(peer){record.label.address, record.label.key}, sizeof(peer)));
    return true;
}

shoal_status records_read_members(view *state, arena *memory, uint64_t *cluster, peer_list *nodes,
                                  shoal_error *error)
{
    cluster_record record;
    peer_scan scan = {memory};
    shoal_status status = read_cluster(state, &record, error);
    if (status == SHOAL_OK)
        status = view_scan(state, bytes_at(&(uint8_t){RECORD_NODE}, 1), (bytes){0}, collect_peer,
                           &scan, error);
    peer *peers = arena_new(memory, scan.peers.size + sizeof(peer));
    if (scan.peers.size)
        memcpy(peers, scan.peers.data, scan.peers.size);
    *cluster = record.id;
    *nodes = (peer_list){peers, scan.peers.size / sizeof(peer)};
    buffer_free(&scan.peers);
    return status;
}

shoal_status records_note_recovery(batch *changes, uint64_t recoveries, shoal_error *error)
{
    cluster_record record;
    shoal_status status = read_cluster(batch_view(changes), &record, error);
    if (status != SHOAL_OK)
        return status;
    record = (cluster_record){record.id, record.lease_key, .recoveries = recoveries,
                              .reclaim_paused = true};
    buffer value = {0};
    wire_put(&value, NULL, &cluster_schema, &record);
    batch_put(changes, bytes_at(CLUSTER_KEY, RECORD_KEY_SIZE), buffer_bytes(&value));
    buffer_free(&value);
    return SHOAL_OK;
}

/* ---- Saving ---------------------------------------------------------------------------------- */

/* A NULL `record` deletes the key. */
static record_change *save(cluster_map *map, uint8_t letter, uint64_t number,
                           const wire_schema *schema, const void *record)
{
    record_batch *next = &map->log.next;
    if (next->count == next->capacity) {
        next->capacity = 2 * next->capacity + 8;
        next->items = memory_resize(next->items, next->capacity * sizeof *next->items);
    }
    buffer value = {0};
    if (record)
        wire_put(&value, NULL, schema, record);
    record_change *change = &next->items[next->count++];
    *change = (record_change){.key = {letter}, .value = buffer_bytes(&value)};
    uint64_t stored = htobe64(number);
    memcpy(change->key + 1, &stored, sizeof stored);
    return change;
}

void records_save_history(cluster_map *map)
{
    const history *past = &map->history;
    cluster_record record = {.id = past->cluster,
                             .lease_key = bytes_at(past->lease_key.bytes, LEASE_KEY_SIZE),
                             .recoveries = past->recoveries,
                             .reclaim_paused = past->reclaim_paused};
    if (!past->withdrawn) {
        record.refusal = bytes_of(past->refusal);
        record.witness = bytes_of(past->witness);
    }
    save(map, RECORD_CLUSTER, 0, &cluster_schema, &record);
}

void records_save_epoch(cluster_map *map, uint64_t number, const epoch_record *epoch)
{
    save(map, RECORD_EPOCH, number, &epoch_schema, epoch);
}

void records_save_node(cluster_map *map, const node *member)
{
    node_record record = {members_label(member), member->draining, member->checked_incarnation,
                          buffer_bytes(&member->folders)};
    save(map, RECORD_NODE, member->id, &node_schema, &record);
}

void records_delete_node(cluster_map *map, const node *member)
{
    save(map, RECORD_NODE, member->id, NULL, NULL);
}

void records_save_volume(cluster_map *map, volume *subject)
{
    replica_record listed[LISTED_MAX];
    volume_record record = {(uint64_t)subject->scrubbed_us / US_PER_MS, {listed, 0}};
    EACH_REPLICA (copy, subject)
        if (copy->listed)
            listed[record.replicas.count++] =
                (replica_record){copy->node->id, copy->id, copy->suspect};
    record_change *change = save(map, RECORD_VOLUME, subject->id, &volume_schema,
                                 subject->state == VOLUME_GONE ? NULL : &record);
    change->volume = subject->id;
    change->state = subject->state;
    subject->dirty = false;
    subject->saving = true;
}

uint64_t records_pending(const record_log *self)
{
    return self->written + (self->current.count > 0) + (self->next.count > 0);
}

void records_flush(cluster_map *map)
{
    record_log *self = &map->log;
    if (self->writing || map->now_us < self->retry_us)
        return;
    if (!self->current.count) {
        self->current = self->next;
        self->next = (record_batch){0};
    }
    self->writing = self->current.count > 0;
    if (self->writing)
        map->ports.write(map->ports.context, &self->current);
}

static void clear(record_batch *changes)
{
    for (size_t i = 0; i < changes->count; i++)
        free((void *)changes->items[i].value.data);
    free(changes->items);
    *changes = (record_batch){0};
}

void records_written(cluster_map *map, const shoal_error *failure)
{
    record_log *self = &map->log;
    self->writing = false;
    if (failure) {
        if (self->failure.status == SHOAL_OK)
            log_error("cannot journal the cluster's records: %s", failure->message);
        self->failure = *failure;
        self->retry_us = map->now_us + RETRY_US;
        return;
    }
    self->failure.status = SHOAL_OK;
    self->written++;
    for (size_t i = 0; i < self->current.count; i++) {
        volume *subject = tracker_find(map, self->current.items[i].volume);
        if (subject) {
            subject->saving = false;
            tracker_touch(map, subject);
        }
    }
    clear(&self->current);
    history_review(map);
}

void records_free(record_log *self)
{
    clear(&self->next);
    clear(&self->current);
}
