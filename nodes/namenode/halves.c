#include "nodes/namenode/halves.h"

#include "nodes/namenode/names/names.h"

#include <stdlib.h>

struct halves {
    halves_options options;
    writer *writer;
    cluster *cluster;
    bool cluster_is_running;
    names *names;
    route_table routes[HALVES_TABLES + 1];
};

static void describe(void *context, arena *memory, cluster_status *status)
{
    const halves *self = context;
    names_describe(self->names, memory, status);
    if (self->options.describe)
        self->options.describe(self->options.context, memory, status);
}

static void claim_the_lead(void *context, call *asked)
{
    const halves *self = context;
    const char *address = self->options.settings->cluster.server.advertise;
    call_answer(asked, &(leader_result){.leads = true, .leader = bytes_of(address)});
    call_finish(asked);
}

static const route own_routes[] = {
    {&op_leader, claim_the_lead, ACCESS_READER, .on_processor = true, .unmetered = true},
    {0},
};

static shoal_status start_each(halves *self, shoal_error *error)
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

shoal_status halves_start(const halves_options *options, halves **out, shoal_error *error)
{
    halves *self = *out = memory_new(sizeof *self);
    self->options = *options;
    shoal_status status = start_each(self, error);
    if (status != SHOAL_OK) {
        halves_stop(out, &(reactor *){NULL});
        return status;
    }
    self->routes[0] = (route_table){names_routes, self->names};
    self->routes[1] = (route_table){cluster_routes, self->cluster};
    self->routes[2] = (route_table){own_routes, self};
    return SHOAL_OK;
}

static void stop_each(halves *self)
{
    if (self->names)
        names_stop(self->names);
    if (self->cluster_is_running)
        cluster_stop(self->cluster);
    writer_destroy(&self->writer);
    names_destroy(&self->names);
    cluster_close(&self->cluster);
}

void halves_stop(halves **self, reactor **front)
{
    reactor_stop(*front);
    if (*self)
        stop_each(*self);
    reactor_destroy(front);
    free(*self);
    *self = NULL;
}

cluster *halves_cluster(const halves *self)
{
    return self->cluster;
}

writer *halves_writer(const halves *self)
{
    return self->writer;
}

route_table *halves_routes(halves *self)
{
    return self->routes;
}

shoal_status halves_listen(const namenode_config *settings, request_handler *handle, void *context,
                           reactor **out, shoal_error *error)
{
    reactor_options options = {.role = "namenode",
                               .settings = &settings->cluster.server,
                               .frame_max_bytes = MESSAGE_FRAME_MAX,
                               .handle = handle,
                               .context = context};
    return reactor_start(&options, out, error);
}
