#include "broker/broker.h"

#include "broker/web.h"
#include "broker/zeromq/commands.h"
#include "broker/zeromq/dispatcher.h"
#include "client/lib/internal.h"
#include "src/net/address.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

typedef struct {
    server_settings server;
    namenode_settings namenode;
    const char *name;
    uint64_t timeout_ms;
    uint64_t max_in_flight;
    http_settings http;
    s3_settings s3;
} broker_settings;

typedef struct {
    dispatcher dispatcher;
    reactor *reactor;
    web *web;
} broker;

/* ---- Settings -------------------------------------------------------------------------------- */

#define AT(member) offsetof(broker_settings, member)

static const setting broker_setting_table[] = {
    {"name", SETTING_TEXT, .offset = AT(name)},
    NAMENODE_SETTING_ROWS(broker_settings, namenode),
    {"timeout", SETTING_DURATION, AT(timeout_ms), "30s", .min = 1, .max = TIMEOUT_MAX_MS},
    {"max_in_flight", SETTING_NUMBER, AT(max_in_flight), "4096", .min = 1, .max = 1 << 20},
    {"http", SETTING_ADDRESS, .offset = AT(http.address)},
    {"tls_certificate", SETTING_PATH, .offset = AT(http.certificate)},
    {"tls_key", SETTING_PATH, .offset = AT(http.key)},
    {"plain_http", SETTING_TEXT, .offset = AT(http.plain)},
    {"http_connections", SETTING_NUMBER, AT(http.connections), "2048", .min = 1, .max = 65536},
    {"http_memory", SETTING_SIZE, AT(http.memory_bytes), "256M"},
    {"http_idle", SETTING_DURATION, AT(http.idle_ms), "60s", .min = 1000, .max = 3600000},
    {"s3_keys", SETTING_PATH, .offset = AT(s3.keys)},
    {"s3_region", SETTING_TEXT, AT(s3.region), "us-east-1", .max = 64},
    {"s3_domain", SETTING_TEXT, AT(s3.domain), "localhost", .max = 253},
    {"s3_cors", SETTING_TEXT, .offset = AT(s3.cors)},
    {0},
};

static shoal_status finish_settings(config *file, void *settings, shoal_error *error)
{
    broker_settings *self = settings;
    shoal_status status = server_settings_finish(file, &self->server, error);
    if (status == SHOAL_OK)
        status = config_require_together(file, "http", "s3_keys", error);
    if (status == SHOAL_OK)
        status = http_settings_check(file, &self->http, error);
    if (status == SHOAL_OK)
        status = s3_settings_check(file, &self->s3, error);
    if (status != SHOAL_OK || self->name)
        return status;

    address where;
    status = address_parse(bytes_of(self->server.advertise), &where, error);
    if (status != SHOAL_OK)
        return status;
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    char name[sizeof host + sizeof ":65535"];
    snprintf(name, sizeof name, "%s:%u", host, where.port);
    self->name = (const char *)arena_copy(config_arena(file), bytes_of(name)).data;
    return SHOAL_OK;
}

/* ---- Life ------------------------------------------------------------------------------------ */

static client_settings cluster_of(const broker_settings *settings)
{
    return (client_settings){.namenode = settings->namenode,
                             .key = settings->server.key,
                             .timeout_ms = settings->timeout_ms,
                             .reads_local_volumes = true};
}

static shoal_status open_client(const broker_settings *settings, const shoal_settings *limits,
                                shoal **client, shoal_error *error)
{
    client_settings cluster = cluster_of(settings);
    return client_open(client, &cluster, limits, error);
}

static shoal_status start_web(broker *self, const broker_settings *settings, shoal_error *error)
{
    http_server_options options = {.settings = &settings->http,
                                   .cluster = cluster_of(settings),
                                   .threads = settings->server.processors,
                                   .meter = self->reactor};
    return web_start(&options, &settings->s3, cluster_link_monitor(self->dispatcher.cluster_link),
                     &self->web, error);
}

static shoal_status start_parts(broker *self, const broker_settings *settings, shoal_error *error)
{
    const server_settings *server = &settings->server;
    shoal_settings limits = {.max_requests = (uint32_t)settings->max_in_flight};
    shoal *client = NULL;
    shoal_status status = open_client(settings, &limits, &client, error);
    if (status == SHOAL_OK)
        status = submitter_start(client, &self->dispatcher.submitter, error);
    if (status == SHOAL_OK)
        status = open_client(settings, NULL, &client, error);
    if (status == SHOAL_OK)
        status = cluster_link_start(client, settings->name, server->advertise,
                                    &self->dispatcher.cluster_link, error);
    if (status != SHOAL_OK)
        return status;

    self->dispatcher.timeout_ms = settings->timeout_ms;
    reactor_options options = {.role = "broker",
                               .settings = server,
                               .frame_max_bytes = BROKER_FRAME_MAX,
                               .handle = dispatcher_handle,
                               .refuse = dispatcher_refuse,
                               .context = &self->dispatcher,
                               .namenode = &settings->namenode,
                               .acts_through_namenode = true};
    status = reactor_start(&options, &self->reactor, error);
    return status == SHOAL_OK && settings->http.address ? start_web(self, settings, error) : status;
}

static void stop(void *server)
{
    broker *self = server;
    reactor_stop(self->reactor);
    web_destroy(&self->web);
    cluster_link_destroy(&self->dispatcher.cluster_link);
    submitter_destroy(&self->dispatcher.submitter);
    reactor_destroy(&self->reactor);
    free(self);
}

static shoal_status start(const void *settings, void **server, shoal_error *error)
{
    broker *self = memory_new(sizeof *self);
    shoal_status status = start_parts(self, settings, error);
    if (status != SHOAL_OK) {
        stop(self);
        return status;
    }
    cluster_link_announce(self->dispatcher.cluster_link);
    *server = self;
    return SHOAL_OK;
}

static const setting *const tables[] = {server_setting_table, broker_setting_table,
                                        ipc_setting_table, NULL};

const server_role broker_role = {
    .section = {"broker", sizeof(broker_settings), tables, finish_settings},
    .start = start,
    .stop = stop,
};
