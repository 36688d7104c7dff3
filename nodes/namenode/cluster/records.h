/*
 * The cluster's stored records, as docs/formats/cluster.md describes them, on their way to the
 * journal and back. One batch is written at a time. One that fails is written again as it is.
 */
#pragma once

#include "nodes/namenode/cluster/history.h"

/* Their keys' first letters, in the order to load them. */
#define RECORD_LETTERS "CENV"

enum { RECORD_KEY_SIZE = 9, RECORD_VOLUME = 'V' };

typedef struct {
    uint8_t key[RECORD_KEY_SIZE];
    bytes value;     /* owned. Absent deletes the key */
    uint64_t volume; /* if not 0, its live set is brought to `state` in the same batch */
    volume_state state;
} record_change;

typedef struct {
    record_change *items;
    size_t count;
    size_t capacity;
} record_batch;

typedef struct {
    record_batch next;
    record_batch current; /* empty unless it is being written, or has failed */
    uint64_t written;     /* how many batches have been */
    bool writing;
    shoal_error failure; /* SHOAL_OK unless the last attempt failed */
    int64_t retry_us;
} record_log;

shoal_status records_load(cluster_map *map, bytes key, bytes value, shoal_error *error);

/* The number in a key that records_load() has accepted. */
uint64_t records_key_number(bytes key);

/* These two need no cluster map. The cluster's ID is 0 if the store has yet to be given one. */
shoal_status records_read_members(view *state, arena *memory, uint64_t *cluster, peer_list *nodes,
                                  shoal_error *error);
shoal_status records_note_recovery(batch *changes, uint64_t recoveries, shoal_error *error);

void records_save_history(cluster_map *map);
void records_save_epoch(cluster_map *map, uint64_t number, const epoch_record *epoch);
void records_save_node(cluster_map *map, const node *member);
void records_delete_node(cluster_map *map, const node *member);
void records_save_volume(cluster_map *map, volume *subject);

/* What `written` will be once all that has been saved so far is durable. */
uint64_t records_pending(const record_log *self);

void records_flush(cluster_map *map);

/* `failure` is NULL if the batch is durable. */
void records_written(cluster_map *map, const shoal_error *failure);

void records_free(record_log *self);
