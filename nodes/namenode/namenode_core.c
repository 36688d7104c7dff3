#include "nodes/namenode/namenode_core.h"

#include "nodes/namenode/names/names.h"

#include <stdlib.h>

struct namenode_core {
    namenode_core_options options;
    writer *writer;
    cluster *cluster;
    bool cluster_is_running;
    names *names;
    route_table routes[NAMENODE_CORE_TABLES + 1];
};

static void describe(void *context, arena *memory, cluster_status *status)
{
    const namenode_core *self = context;
    names_describe(self->names, memory, status);
    if (self->options.describe)
        self->options.describe(self->options.context, memory, status);
}

static void claim_the_lead(void *context, call *asked)
{
    const namenode_core *self = context;
    const char *address = self->options.settings->cluster.server.advertise;
    call_answer(asked, &(leader_result){.leads = true, .leader = bytes_of(address)});
    call_finish(asked);
}

static const route own_routes[] = {
    {&op_leader, claim_the_lead, ACCESS_READER, .on_processor = true, .unmetered = true},
    {0},
};

static shoal_status start_each(namenode_core *self, shoal_error *error)
{
    const namenode_config *given = self->options.settings;
    store *state = self->options.store;
    shoal_status status =
        cluster_open(&(cluster_options){&given->cluster, given->data_dir, state, describe, self,
                                        self->options.is_takeover},
                     &self->cluster, error);
    if (status != SHOAL_OK)
        return status;
    self->writer = writer_new(state);
    writer_observe(self->writer, cluster_observe, self->cluster);
    status = cluster_start(self->cluster, self->writer, error);
    if (status != SHOAL_OK)
        return status;
    self->cluster_is_running = true;
    return names_start(&(names_options){&given->names, state, self->writer, self->cluster},
                       &self->names, error);
}

shoal_status namenode_core_start(const namenode_core_options *options, namenode_core **out,
                                 shoal_error *error)
{
    namenode_core *self = *out = memory_new(sizeof *self);
    self->options = *options;
    shoal_status status = start_each(self, error);
    if (status != SHOAL_OK) {
        namenode_core_stop(out, &(reactor *){NULL});
        return status;
    }
    self->routes[0] = (route_table){names_routes, self->names};
    self->routes[1] = (route_table){cluster_routes, self->cluster};
    self->routes[2] = (route_table){own_routes, self};
    return SHOAL_OK;
}

static void stop_each(namenode_core *self)
{
    if (self->names)
        names_stop(self->names);
    if (self->cluster_is_running)
        cluster_stop(self->cluster);
    writer_destroy(&self->writer);
    names_destroy(&self->names);
    cluster_close(&self->cluster);
}

void namenode_core_stop(namenode_core **self, reactor **front)
{
    reactor_stop(*front);
    if (*self)
        stop_each(*self);
    reactor_destroy(front);
    free(*self);
    *self = NULL;
}

cluster *namenode_core_cluster(const namenode_core *self)
{
    return self->cluster;
}

writer *namenode_core_writer(const namenode_core *self)
{
    return self->writer;
}

route_table *namenode_core_routes(namenode_core *self)
{
    return self->routes;
}

shoal_status namenode_core_listen(const namenode_config *settings, request_handler *handle,
                                  void *context, reactor **out, shoal_error *error)
{
    reactor_options options = {.role = "namenode",
                               .settings = &settings->cluster.server,
                               .frame_max_bytes = MESSAGE_FRAME_MAX,
                               .handle = handle,
                               .context = context};
    return reactor_start(&options, out, error);
}
