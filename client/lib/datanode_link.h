/* What a client has learnt about one DataNode. It belongs to the client's thread. */
#pragma once

#include "src/base/table.h"
#include "src/net/rpc.h"

typedef struct {
    rpc_host *host;
    int64_t last_read_us; /* when it last answered a read */
    int64_t last_write_us;
    int64_t avoid_reads_until_us; /* it was slow */
    int64_t avoid_writes_until_us;
    int64_t remote_until_us; /* its files could not be opened from here */
    bool blamed;             /* it has failed a write, and has not been heard from since */

    /* Private. */
    table_entry entry;
    rpc_call ping;
} datanode_link;

/* The link lasts as long as the client. The first use starts connecting. */
datanode_link *datanode_link_at(shoal *client, peer where);
void datanode_links_free(shoal *client);

/* Makes the node owe us a reply, so that its silence means something. */
void datanode_link_probe(shoal *client, datanode_link *self);

/* The addresses, at most `room` of them, of the nodes that new leases should leave out. */
size_t datanode_links_to_avoid(shoal *client, bytes *addresses, size_t room);

/* Adds to a timeout that it was this node that did not answer. */
void datanode_link_explain(const datanode_link *self, shoal_error *why);

static inline bool datanode_link_may_be_local(const datanode_link *self, int64_t now_us)
{
    return now_us >= self->remote_until_us;
}

static inline const char *datanode_link_address(const datanode_link *self)
{
    return rpc_host_address(self->host);
}
