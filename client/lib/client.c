/* Opening and closing a client. */
#include "client/lib/client.h"

#include "client/lib/caller.h"

#include <stdlib.h>

enum { DEFAULT_TIMEOUT_MS = 30000 };

static void find_namenode(void *argument)
{
    shoal *self = argument;
    self->namenode = rpc_leader_new(self->calls, client_namenode(self));
}

static void destroy(shoal *self)
{
    change_log_free(&self->changes);
    lease_supply_free(&self->leases);
    location_cache_free(&self->locations);
    datanode_links_free(self);
    rpc_destroy(&self->calls);
    loop_destroy(&self->events);
    job_queue_free(&self->queue);
    free((char *)self->namenode_at.address);
    free(self);
}

static uint32_t choose_timeout_ms(const client_settings *cluster, const shoal_settings *limits)
{
    if (limits->timeout_ms)
        return limits->timeout_ms;
    return cluster->timeout_ms ? (uint32_t)MIN(cluster->timeout_ms, UINT32_MAX)
                               : DEFAULT_TIMEOUT_MS;
}

shoal_status client_open(shoal **client, const client_settings *cluster,
                         const shoal_settings *limits, shoal_error *error)
{
    static const shoal_settings defaults;
    limits = limits ? limits : &defaults;
    *client = NULL;
    shoal_status status = reserved_check(limits->reserved, COUNT_OF(limits->reserved), error);
    if (status != SHOAL_OK)
        return status;

    shoal *self = memory_new(sizeof *self);
    self->process = caller_process();
    self->timeout_ms = choose_timeout_ms(cluster, limits);
    self->reads_local_volumes = cluster->reads_local_volumes;
    self->namenode_at = cluster->namenode;
    self->namenode_at.address = memory_text(bytes_of(cluster->namenode.address));
    status = job_queue_init(&self->queue, limits, error);
    read_budget_init(&self->budget, self->queue.max_bytes);
    job_set_init(&self->jobs);
    path_locks_init(&self->locks);
    change_log_init(&self->changes, self);
    lease_supply_init(&self->leases, self);
    location_cache_init(&self->locations, self);

    const key_pair *keys = cluster->key.pair.public.present ? &cluster->key.pair : NULL;
    if (status == SHOAL_OK)
        status = loop_new(&self->events, error);
    if (status == SHOAL_OK)
        status = rpc_new(self->events, keys, &self->calls, error);
    self->thread = (loop_thread){.begin = find_namenode, .context = self};
    if (status == SHOAL_OK)
        status = loop_thread_start(&self->thread, "shoal-client", self->events, error);
    if (status == SHOAL_OK)
        *client = self;
    else
        destroy(self);
    return status;
}

shoal_status shoal_open(shoal **client, const shoal_settings *settings, shoal_error *error)
{
    if (!client)
        return error_set(error, SHOAL_INVALID, "there is nowhere to put the client");
    *client = NULL;
    config *file = NULL;
    shoal_status status = client_settings_load(settings, &file, error);
    if (status != SHOAL_OK)
        return status;
    status = client_open(client, config_settings(file), settings, error);
    config_destroy(&file);
    return status;
}

static void cancel_all(task *work)
{
    job_set_cancel_all(&CONTAINER_OF(work, shoal, cancel_all)->jobs);
}

shoal_status shoal_close(shoal **client, uint32_t wait_ms, shoal_error *error)
{
    if (!client || !*client)
        return SHOAL_OK;
    shoal *self = *client;
    shoal_status status = caller_may_use(self, error);
    if (status != SHOAL_OK) {
        /* Its thread is gone, its locks may be held and its sockets are the parent's. */
        *client = NULL;
        return status;
    }
    status = caller_may_wait(self, error);
    if (status != SHOAL_OK)
        return status;

    job_queue_close(&self->queue, wait_ms);
    loop_post(self->events, &self->cancel_all, cancel_all);
    status = job_queue_drain(&self->queue, error);
    loop_thread_stop(&self->thread);
    destroy(self);
    *client = NULL;
    return status;
}

peer client_namenode(const shoal *client)
{
    return namenode_peer(&client->namenode_at);
}

uint32_t client_timeout_ms(const shoal *client)
{
    return client->timeout_ms;
}

const key_pair *client_keys(const shoal *client)
{
    return rpc_keys(client->calls);
}
