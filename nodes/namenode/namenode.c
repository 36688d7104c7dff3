/* Assembles the NameNode: two halves over one store and one writer, behind one reactor. */
#include "nodes/namenode/names/names.h"
#include "nodes/roles.h"

#include <stdlib.h>

typedef struct {
    cluster_settings cluster;
    names_settings names;
    const char *data_dir;
    uint64_t cache_bytes;
} settings;

#define AT(member) offsetof(settings, member)

static const setting setting_table[] = {
    {"data_dir", SETTING_PATH, AT(data_dir), .required = true},
    {"cache_size", SETTING_SIZE, AT(cache_bytes), "256M", .min = 8 << 20},
    {"reclaim_after", SETTING_DURATION, AT(names.reclaim_after_ms), "10m", .max = YEAR_MS},
    {"upload_expiry", SETTING_DURATION, AT(names.upload_expiry_ms), "1h", .min = 100,
     .max = YEAR_MS},
    {"session_expiry", SETTING_DURATION, AT(names.session_expiry_ms), "1h", .min = 100,
     .max = YEAR_MS},
    {0},
};

static shoal_status finish_settings(config *file, void *values, shoal_error *error)
{
    settings *self = values;
    self->names.volume_size_bytes = self->cluster.volume_size_bytes;
    shoal_status status = server_settings_finish(file, &self->cluster.server, error);
    return status == SHOAL_OK ? cluster_settings_finish(file, &self->cluster, error) : status;
}

typedef struct {
    store *store;
    writer *writer;
    cluster *cluster;
    bool cluster_is_running;
    names *names;
    route_table routes[3];
    reactor *reactor;
} namenode;

static void describe(void *context, arena *memory, cluster_status *status)
{
    const namenode *self = context;
    names_describe(self->names, memory, status);
}

static void namenode_stop(void *server)
{
    namenode *self = server;
    reactor_stop(self->reactor);
    if (self->names)
        names_stop(self->names);
    if (self->cluster_is_running)
        cluster_stop(self->cluster);
    writer_destroy(&self->writer);
    names_destroy(&self->names);
    cluster_close(&self->cluster);
    reactor_destroy(&self->reactor);
    store_close(&self->store);
    free(self);
}

static shoal_status start_halves(namenode *self, const settings *given, shoal_error *error)
{
    shoal_status status = cluster_open(
        &(cluster_options){&given->cluster, given->data_dir, self->store, describe, self},
        &self->cluster, error);
    if (status != SHOAL_OK)
        return status;
    self->writer = writer_new(self->store);
    writer_observe(self->writer, cluster_observe, self->cluster);
    status = cluster_start(self->cluster, self->writer, error);
    if (status != SHOAL_OK)
        return status;
    self->cluster_is_running = true;
    return names_start(&(names_options){&given->names, self->store, self->writer, self->cluster},
                       &self->names, error);
}

static shoal_status start_listening(namenode *self, const settings *given, shoal_error *error)
{
    self->routes[0] = (route_table){names_routes, self->names};
    self->routes[1] = (route_table){cluster_routes, self->cluster};
    reactor_options options = {.role = "namenode",
                               .settings = &given->cluster.server,
                               .frame_max_bytes = MESSAGE_FRAME_MAX,
                               .handle = service_handle,
                               .context = self->routes};
    return reactor_start(&options, &self->reactor, error);
}

static shoal_status namenode_start(const void *values, void **server, shoal_error *error)
{
    const settings *given = values;
    namenode *self = memory_new(sizeof *self);
    shoal_status status = store_open(given->data_dir, given->cache_bytes, &self->store, error);
    if (status == SHOAL_OK)
        status = start_halves(self, given, error);
    if (status == SHOAL_OK)
        status = start_listening(self, given, error);
    if (status == SHOAL_OK)
        *server = self;
    else
        namenode_stop(self);
    return status;
}

static const setting *const setting_tables[] = {server_setting_table, keys_setting_table,
                                                setting_table, cluster_setting_table, NULL};

const server_role namenode_role = {
    .section = {"namenode", sizeof(settings), setting_tables, finish_settings},
    .start = namenode_start,
    .stop = namenode_stop,
};
