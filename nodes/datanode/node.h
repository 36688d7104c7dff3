/*
 * A running DataNode, as its parts see each other.
 *
 *     processors   read what is in memory; check writes and pass them on
 *     workers      the other reads, fetches and quick orders
 *     each folder  an appender (group commit) and a monitor (identity and health)
 *     menders      mend orders, which may take minutes and wait for other nodes
 *     mirror       the copy of the NameNode's metadata
 *     peer caller  calls to other DataNodes
 *     watchdog     takes a disk that hangs out of service
 *     reporter     heartbeats, which wait for none of the above
 */
#pragma once

#include "nodes/datanode/catalog.h"
#include "nodes/datanode/membership.h"
#include "nodes/datanode/settings.h"
#include "src/server/service.h"
#include "src/server/work_pool.h"

typedef struct {
    const datanode_settings *settings;
    membership membership;
    catalog *catalog;
    folder *folders;
    size_t folder_count;
    struct peer_caller *peer_caller;
    struct reporter *reporter;
    struct watchdog *watchdog;
    work_pool *checkers; /* for mends of the index alone, which must not queue behind the others */
    work_pool *menders;
    work_pool *mirror;
    reactor *reactor;
    route_table routes[2];

    _Atomic size_t forwarding_bytes;
    _Atomic int64_t last_client_us; /* when a client last asked for something */
    atomic_bool stopping;
} datanode;

/* Takes `disks`, one for each of the settings' data folders. */
shoal_status datanode_start(const datanode_settings *settings, disk *const *disks, datanode **out,
                            shoal_error *error);
void datanode_stop(datanode **self);

/* Whether background work should leave room for clients. */
bool datanode_has_clients(datanode *self);

extern const route datanode_routes[];

/* The handlers, whose context is the datanode. */
call_handler serve_read, serve_chunk_file, serve_write, serve_fetch;
call_handler serve_open, serve_seal, serve_drop, serve_mend, serve_adopt_disks, serve_mirror;
