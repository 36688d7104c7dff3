#include "client/lib/datanode_link.h"

#include "client/lib/client.h"
#include "src/base/clock.h"

#include <stdlib.h>

/* A node that has been blamed is trusted again once it is quieter than this. */
#define RECOVERED_SILENCE_US (500 * US_PER_MS)

datanode_link *datanode_link_at(shoal *client, peer where)
{
    rpc_host *host = rpc_host_at(client->calls, where);
    table_entry *found = table_find(&client->datanodes, bytes_at(&host, sizeof(void *)));
    if (found)
        return CONTAINER_OF(found, datanode_link, entry);
    datanode_link *self = memory_new(sizeof *self);
    self->host = host;
    table_add(&client->datanodes, &self->entry, bytes_at(&self->host, sizeof(void *)));
    return self;
}

void datanode_links_free(shoal *client)
{
    for (table_entry *entry; (entry = table_first(&client->datanodes));) {
        datanode_link *link = CONTAINER_OF(entry, datanode_link, entry);
        rpc_cancel(&link->ping);
        table_remove(&client->datanodes, entry);
        free(link);
    }
}

static void on_pong(rpc_call *call, const void *result, const shoal_error *error)
{
    (void)call, (void)result, (void)error;
}

void datanode_link_probe(shoal *client, datanode_link *self)
{
    if (rpc_in_flight(&self->ping))
        return;
    self->ping = (rpc_call){
        .op = &op_ping,
        .done = on_pong,
        .deadline_us = retry_call_deadline_us(client),
    };
    rpc_send(self->host, &self->ping);
}

size_t datanode_links_to_avoid(shoal *client, bytes *addresses, size_t room)
{
    int64_t now_us = loop_now_us(client->events);
    size_t count = 0;
    for (table_entry *entry = table_first(&client->datanodes); entry && count < room;
         entry = table_next(entry)) {
        datanode_link *link = CONTAINER_OF(entry, datanode_link, entry);
        if (link->blamed && rpc_host_state(link->host) == HOST_CONNECTED &&
            rpc_host_silence_us(link->host) < RECOVERED_SILENCE_US)
            link->blamed = false;
        if (link->blamed || now_us < link->avoid_writes_until_us)
            addresses[count++] = bytes_of(datanode_link_address(link));
    }
    return count;
}

void datanode_link_explain(const datanode_link *self, shoal_error *why)
{
    if (rpc_host_state(self->host) != HOST_CONNECTED)
        why->status = SHOAL_UNAVAILABLE;
    error_prefix(why, "waiting for the DataNode at %s", datanode_link_address(self));
}
