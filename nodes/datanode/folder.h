/* One data folder, usually a disk of its own: whether it is in service, and its room. Any thread.
 */
#pragma once

#include "src/base/arena.h"
#include "src/disk/disk.h"
#include "src/protocol/control.h"

#include <pthread.h>
#include <stdatomic.h>

typedef enum {
    FOLDER_BLANK, /* no identity and no volumes: new, wiped or not mounted */
    FOLDER_LOST,  /* volumes, but no identity */
    FOLDER_FAILED,
    FOLDER_HUNG, /* until its disk answers again */
    FOLDER_SERVING,
} folder_state;

typedef struct {
    disk *disk;                            /* a timed disk */
    uint64_t capacity_bytes;               /* 0: the whole disk */
    _Atomic uint64_t used_bytes;           /* by the replicas in the catalog */
    _Atomic unsigned filling;              /* how many of them are open or being mended */
    _Atomic uint64_t mirror_reserve_bytes; /* for the copy of the metadata to grow in */
    _Atomic folder_state state;
    atomic_bool hanging;        /* a call to its disk is overdue. Only the watchdog changes this */
    pthread_mutex_t compacting; /* the reserve has room for one compaction at a time */

    struct folder_monitor *monitor;
    struct work_pool *appender;

    pthread_mutex_t lock; /* never held across a disk call */
    uint64_t id;
    shoal_error problem;
    disk_space space;
    history_mark unshown;
} folder;

/* Takes `storage`. */
void folder_init(folder *self, disk *storage, uint64_t capacity_bytes);
void folder_free(folder *self);

/* A NULL `problem` keeps the last one. */
void folder_set_state(folder *self, folder_state state, uint64_t id, const shoal_error *problem);

/* 0 if it has no identity. */
uint64_t folder_id(folder *self);

/* What a folder remembers when it is opened may be the only proof of a rollback. So it goes in
 * every report, and is pending, until a heartbeat that carried it has been `accepted`. */
void folder_show_mark(folder *self, history_mark remembered);
bool folder_mark_is_pending(folder *self);
void folder_settle_mark(folder *self, history_mark accepted);

/* Asks the disk how much room it has. What follows goes by the last answer. */
shoal_status folder_measure(folder *self, shoal_error *error);

/* What can be written without touching the reserve that compaction and repair live on. */
uint64_t folder_free_bytes(folder *self);

/* Measures, and fails with SHOAL_NO_SPACE unless that many bytes fit. */
shoal_status folder_require_room(folder *self, uint64_t size_bytes, bool may_use_reserve,
                                 shoal_error *error);

disk_report folder_report(folder *self, arena *memory);
