/*
 * One DataNode's part in the mirror: what it has, and the one call that is under way to it.
 *
 * Whatever goes wrong, the holder forgets what it knew and asks the node again. It then goes on
 * from the end of a file if the backlog still reaches back that far, or else begins a new one.
 */
#pragma once

#include "nodes/namenode/cluster/cluster_map.h"
#include "nodes/namenode/mirror/framer.h"
#include "src/net/rpc.h"
#include "src/server/work_pool.h"

/* What the holders share. All of it belongs to the cluster's thread, but for `source`. */
typedef struct {
    cluster_map *map;
    store *source;
    loop *events;
    rpc *calls;
    work_pool *framing;
    void (*changed)(void *context); /* a holder has finished something */
    void *context;
    uint32_t datanodes; /* as in mirror_state */
} holder_ports;

typedef struct {
    table_entry entry;
    uint64_t node_id;
    bool chosen; /* to be kept up to date; set by the mirror */

    bool known;      /* the rest is what the node has */
    bool restorable; /* its files give the metadata up to `through` */
    uint64_t through;
    int64_t moment_ms;
    shoal_error failure; /* SHOAL_OK unless it has taken nothing since this */

    /* Private. */
    const holder_ports *ports;
    int64_t up_since_us;
    uint64_t disk_set;
    int64_t due_us;
    int64_t slice_due_us;
    framer latest; /* the file that is being added to; the framing thread's while `framing` */
    bool framing;
    bool framed;
    bool untidy;
    size_t kept_count;
    uint64_t kept[MIRROR_FILES_MAX + 1];
    task job;
    rpc_call call;
    union {
        mirror_append_item append;
        mirror_keep_item keep;
    } item;
} holder;

holder *holder_new(const holder_ports *ports, uint64_t node_id);

/* Not while a frame is being made. */
void holder_destroy(holder *self);

static inline bool holder_is_busy(const holder *self)
{
    return self->framing || rpc_in_flight(&self->call);
}

/* Forgets what it knew if the node, which may be NULL, has been away or has changed its disks, and
 * asks what it has. */
void holder_watch(holder *self, const node *member);

/* Sends the next frame, if one is due. With `hurry`, any batch that it lacks is. */
void holder_feed(holder *self, bool hurry);

/* Has the node remove its files. */
void holder_release(holder *self);

/* Why its checkpoint cannot go on, or NULL. */
const shoal_error *holder_slice_failure(const holder *self);
