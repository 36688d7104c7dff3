/*
 * The replicas that this node holds: finding them, keeping the loaded ones within bounds, and
 * tracking which have changed since the last heartbeat.
 *
 * Any thread. Nothing here waits for a disk except catalog_tidy() and catalog_destroy(). A holding
 * that has been handed out stays valid, and stays loaded, until catalog_release().
 */
#pragma once

#include "nodes/datanode/folder.h"
#include "nodes/datanode/volume/replica.h"
#include "nodes/datanode/write_quota.h"

#include <sys/queue.h>

typedef struct holding {
    replica replica;
    folder *folder;
    uint64_t disk_id;
    write_quota *quota;  /* NULL unless this process opened it */
    atomic_bool open;    /* takes writes */
    atomic_bool mending; /* claimed by a mend */
    atomic_bool retired; /* no longer in the catalog */

    /* Private. */
    table_entry by_replica, by_volume;
    TAILQ_ENTRY(holding) idle_link, change_link;
    size_t users;
    size_t cached_bytes;
    uint64_t counted_bytes;
    bool idle, cached, unreported, shadowed, filling, reported_damaged;
} holding;

/* A holding that is in no catalog yet, with its caller as the one user. */
holding *catalog_new_holding(folder *home, replica_id id, uint64_t stored_bytes);
void catalog_destroy_holding(holding **self);

typedef struct catalog catalog;

typedef struct {
    size_t index_bytes; /* for loaded replicas. Those in use at the moment may exceed both */
    size_t descriptors;
    void (*on_news)(void *context); /* a replica has appeared, closed, gone or been damaged */
    void *context;
} catalog_options;

catalog *catalog_new(const catalog_options *options);
void catalog_destroy(catalog **self); /* settles the loaded replicas first */

/* SHOAL_EXISTS if the replica is there. Unless it was `found` in a folder that is being opened, the
 * same if another of its volume is, and SHOAL_IO if its folder has left service. */
shoal_status catalog_add(catalog *self, holding *added, bool found, shoal_error *error);

/* NULL if there is none. */
holding *catalog_find_volume(catalog *self, uint64_t volume);
holding *catalog_find_replica(catalog *self, uint64_t replica);
holding *catalog_find_source(catalog *self, uint64_t volume, uint64_t except_replica);
void catalog_release(catalog *self, holding *held); /* accepts NULL */

/* Takes it out, to be reported as gone. False if it was out already. */
bool catalog_retire(catalog *self, holding *held);
void catalog_retire_folder(catalog *self, const folder *home);

/* Puts a replica's next generation in its place. False, changing nothing, if `old` is retired. */
bool catalog_replace(catalog *self, holding *old, holding *next);

/* Frees the folder's retired holdings that nobody uses, which is when their space comes back. */
void catalog_tidy(catalog *self, const folder *home);

/* Has it included in the next heartbeat, which is sent at once if this is `news`. */
void catalog_note_change(catalog *self, holding *held, bool news);

/* The same, and true, if it has been found damaged and that is news. */
bool catalog_note_damage(catalog *self, holding *held);

replica_report catalog_report(holding *held);

/* For a registration: every replica is to be reported, and none that has gone. */
void catalog_report_all(catalog *self);

/* Appends the replica_report of up to `limit` changes. True if there are more. */
bool catalog_take_changes(catalog *self, size_t limit, buffer *out);
