/* An rpc and its table of hosts. */
#include "src/net/rpc_internal.h"

#include "src/net/socket.h"

#include <sodium/utils.h>
#include <stdlib.h>

enum { REPLY_MEMORY_BYTES = 64 << 10 };

static rpc_host *host_new(rpc *self, bytes identity, bytes key)
{
    rpc_host *host = memory_new(sizeof *host);
    *host = (rpc_host){.owner = self, .key = public_key_of(key), .state = HOST_CONNECTING};
    buffer_append(&host->identity, identity);
    host->target = (const char *)host->identity.data;
    error_format(&host->failure, SHOAL_UNAVAILABLE, "cannot reach %s: it does not answer",
                 host->target);
    TAILQ_INIT(&host->queue);
    table_add(&self->hosts, &host->entry, buffer_bytes(&host->identity));
    rpc_host_schedule_flush(host);
    return host;
}

rpc_host *rpc_host_at(rpc *self, peer where)
{
    uint8_t identity[ADDRESS_MAX + 1 + KEY_SIZE];
    size_t size = MIN(where.address.size, ADDRESS_MAX);
    if (size > 0)
        memcpy(identity, where.address.data, size);
    identity[size++] = 0;
    if (where.key.size == KEY_SIZE) {
        memcpy(identity + size, where.key.data, KEY_SIZE);
        size += KEY_SIZE;
    }
    table_entry *found = table_find(&self->hosts, bytes_at(identity, size));
    return found ? CONTAINER_OF(found, rpc_host, entry)
                 : host_new(self, bytes_at(identity, size), where.key);
}

rpc_host *rpc_leader_new(rpc *self, peer namenodes)
{
    /* A number of its own keeps it apart from the plain host at the same address. */
    uint64_t number = ++self->last_id;
    buffer identity = {0};
    buffer_append(&identity, namenodes.address);
    buffer_append(&identity, bytes_at("", 1));
    buffer_append(&identity, bytes_at(&number, sizeof number));
    rpc_host *host = host_new(self, buffer_bytes(&identity), namenodes.key);
    buffer_free(&identity);
    rpc_host_follow_leader(host, namenodes);
    return host;
}

void rpc_hosts_close(rpc *self)
{
    for (table_entry *entry; (entry = table_first(&self->hosts));) {
        rpc_host *host = CONTAINER_OF(entry, rpc_host, entry);
        table_remove(&self->hosts, entry);
        rpc_calls_forget(host);
        loop_timer_stop(self->events, &host->timer);
        if (host->flush_due)
            loop_undefer(self->events, &host->flush);
        leader_search_destroy(&host->search);
        dealer_destroy(&host->connection);
        buffer_free(&host->identity);
        free(host);
    }
}

const key_pair *rpc_keys(const rpc *self)
{
    return &self->keys;
}

void rpc_on_host_change(rpc *self, rpc_host_function *changed, void *context)
{
    self->changed = changed;
    self->changed_context = context;
}

void rpc_init(rpc *self, loop *events, void *context, const key_pair *keys)
{
    *self = (rpc){.events = events, .context = context};
    if (keys)
        self->keys = *keys;
    arena_init(&self->reply_memory, REPLY_MEMORY_BYTES);
}

void rpc_free(rpc *self)
{
    rpc_hosts_close(self);
    arena_free(&self->reply_memory);
    sodium_memzero(&self->keys, sizeof self->keys);
}

shoal_status rpc_new(loop *events, const key_pair *keys, rpc **out, shoal_error *error)
{
    void *context;
    shoal_status status = socket_context_new(1, &context, error);
    if (status != SHOAL_OK)
        return status;
    *out = memory_new(sizeof **out);
    rpc_init(*out, events, context, keys);
    return SHOAL_OK;
}

void rpc_destroy(rpc **self)
{
    if (!*self)
        return;
    rpc_free(*self);
    socket_context_destroy(&(*self)->context);
    free(*self);
    *self = NULL;
}
