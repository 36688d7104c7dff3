/* Starting and stopping a DataNode. */
#include "nodes/datanode/appender.h"
#include "nodes/datanode/folder_monitor.h"
#include "nodes/datanode/peer_caller.h"
#include "nodes/datanode/reporter.h"
#include "nodes/datanode/watchdog.h"
#include "nodes/roles.h"
#include "src/base/clock.h"
#include "src/protocol/admin.h"
#include "src/protocol/mirror.h"
#include "src/server/descriptors.h"

#include <stdlib.h>

#define CLIENT_MEMORY_US (200 * US_PER_MS)
enum { CHECKERS = 4, MENDERS = 8 };

const route datanode_routes[] = {
    {&op_read, serve_read, ACCESS_READER, .on_processor = true},
    {&op_chunk_file, serve_chunk_file, ACCESS_NODE, .on_processor = true},
    {&op_write, serve_write, ACCESS_WRITER, .on_processor = true},
    {&op_fetch, serve_fetch, ACCESS_NODE, .unmetered = true},
    {&op_open, serve_open, ACCESS_NAMENODE, .unmetered = true},
    {&op_seal, serve_seal, ACCESS_NAMENODE, .unmetered = true},
    {&op_drop, serve_drop, ACCESS_NAMENODE, .unmetered = true},
    {&op_mend, serve_mend, ACCESS_NAMENODE, .on_processor = true, .unmetered = true},
    {&op_adopt_disks, serve_adopt_disks, ACCESS_NAMENODE, .unmetered = true},
    {&op_mirror_list, serve_mirror, ACCESS_NAMENODE, .on_processor = true, .unmetered = true},
    {&op_mirror_read, serve_mirror, ACCESS_NAMENODE, .on_processor = true, .unmetered = true},
    {&op_mirror_append, serve_mirror, ACCESS_NAMENODE, .on_processor = true, .unmetered = true},
    {&op_mirror_keep, serve_mirror, ACCESS_NAMENODE, .on_processor = true, .unmetered = true},
    {0},
};

bool datanode_has_clients(datanode *self)
{
    return clock_now_us() - self->last_client_us < CLIENT_MEMORY_US;
}

static void on_news(void *node)
{
    reporter_hasten(((datanode *)node)->reporter);
}

static datanode *datanode_new(const datanode_settings *settings, disk *const *disks)
{
    datanode *self = memory_new(sizeof *self);
    self->settings = settings;
    self->routes[0] = (route_table){datanode_routes, self};
    membership_init(&self->membership);
    self->catalog = catalog_new(
        &(catalog_options){settings->index_cache_bytes,
                           MIN(settings->open_volumes, descriptors_for_files()), on_news, self});
    self->checkers = work_pool_new("checker", CHECKERS);
    self->menders = work_pool_new("mender", MENDERS);
    self->mirror = work_pool_new("mirror", 1);
    self->folder_count = settings->data_dirs.count;
    self->folders = memory_new(self->folder_count * sizeof *self->folders);
    for (size_t i = 0; i < self->folder_count; i++) {
        folder_init(&self->folders[i], disks[i], settings->capacity_bytes);
        self->folders[i].appender = appender_new(self);
    }
    return self;
}

static shoal_status start_threads(datanode *self, shoal_error *error)
{
    const server_settings *server = &self->settings->server;
    shoal_status status = reporter_new(self, &self->reporter, error);
    for (size_t i = 0; i < self->folder_count && status == SHOAL_OK; i++)
        status = folder_monitor_start(self, &self->folders[i], &self->folders[i].monitor, error);
    if (status == SHOAL_OK)
        status = peer_caller_start(&server->key.pair, &self->peer_caller, error);
    if (status == SHOAL_OK)
        status = watchdog_start(self, &self->watchdog, error);
    reactor_options options = {.role = "datanode",
                               .settings = server,
                               .frame_max_bytes = MESSAGE_FRAME_MAX,
                               .handle = service_handle,
                               .context = self->routes,
                               .namenode = &self->settings->namenode};
    if (status == SHOAL_OK)
        status = reactor_start(&options, &self->reactor, error);
    return status == SHOAL_OK ? reporter_start(self->reporter, error) : status;
}

shoal_status datanode_start(const datanode_settings *settings, disk *const *disks, datanode **out,
                            shoal_error *error)
{
    *out = datanode_new(settings, disks);
    shoal_status status = start_threads(*out, error);
    if (status != SHOAL_OK)
        datanode_stop(out);
    return status;
}

void datanode_stop(datanode **self)
{
    datanode *node = *self;
    if (!node)
        return;
    folder *end = node->folders + node->folder_count;
    node->stopping = true;
    watchdog_stop(&node->watchdog);
    reporter_stop(node->reporter);
    reactor_stop(node->reactor);
    peer_caller_stop(node->peer_caller);
    work_pool_destroy(&node->checkers);
    work_pool_destroy(&node->menders);
    work_pool_destroy(&node->mirror);
    for (folder *home = node->folders; home < end; home++)
        work_pool_destroy(&home->appender);
    reactor_destroy(&node->reactor);

    for (folder *home = node->folders; home < end; home++)
        folder_monitor_destroy(&home->monitor);
    catalog_destroy(&node->catalog);
    peer_caller_destroy(&node->peer_caller);
    reporter_destroy(&node->reporter);
    for (folder *home = node->folders; home < end; home++)
        folder_free(home);
    membership_free(&node->membership);
    free(node->folders);
    free(node);
    *self = NULL;
}

static shoal_status start_role(const void *given, void **server, shoal_error *error)
{
    const datanode_settings *settings = given;
    disk *disks[DATA_DIRS_MAX] = {0};
    for (size_t i = 0; i < settings->data_dirs.count; i++)
        disks[i] = disk_new_local(settings->data_dirs.items[i]);
    datanode *node = NULL;
    shoal_status status = datanode_start(settings, disks, &node, error);
    *server = node;
    return status;
}

static void stop_role(void *server)
{
    datanode *node = server;
    datanode_stop(&node);
}

const server_role datanode_role = {
    .section = {"datanode", sizeof(datanode_settings), datanode_setting_tables,
                datanode_settings_finish},
    .start = start_role,
    .stop = stop_role,
};
