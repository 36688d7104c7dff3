/* The NameNode's role: its settings, and whether it serves alone or takes turns with others. */
#include "nodes/namenode/failover/failover.h"
#include "nodes/namenode/namenode_core.h"
#include "nodes/roles.h"

#include <stdlib.h>

#define AT(member) offsetof(namenode_config, member)

static const setting setting_table[] = {
    {"data_dir", SETTING_PATH, AT(data_dir), .required = true},
    {"cache_size", SETTING_SIZE, AT(cache_bytes), "256M", .min = 8 << 20},
    {"reclaim_after", SETTING_DURATION, AT(names.reclaim_after_ms), "10m", .max = YEAR_MS},
    {"trash_expiry", SETTING_DURATION, AT(names.trash_expiry_ms), "24h", .min = 100,
     .max = 100 * YEAR_MS},
    {"upload_expiry", SETTING_DURATION, AT(names.upload_expiry_ms), "1h", .min = 100,
     .max = YEAR_MS},
    {"multipart_expiry", SETTING_DURATION, AT(names.multipart_expiry_ms), "7d", .min = 100,
     .max = 100 * YEAR_MS},
    {"session_expiry", SETTING_DURATION, AT(names.session_expiry_ms), "1h", .min = 100,
     .max = YEAR_MS},
    {"name", SETTING_TEXT, .offset = AT(failover.name)},
    {"etcd", SETTING_ADDRESSES, .offset = AT(failover.etcd)},
    {"etcd_ca", SETTING_PATH, .offset = AT(failover.etcd_ca)},
    {"etcd_cert", SETTING_PATH, .offset = AT(failover.etcd_cert)},
    {"etcd_key", SETTING_PATH, .offset = AT(failover.etcd_key)},
    {"failover_after", SETTING_DURATION, AT(failover.term_ms), "2s", .min = 200, .max = 600000},
    {"etcd_journal_size", SETTING_SIZE, AT(failover.journal_bytes), "256M", .min = 64 << 10},
    {0},
};

static shoal_status finish_settings(config *file, void *values, shoal_error *error)
{
    namenode_config *self = values;
    self->names.volume_size_bytes = self->cluster.volume_size_bytes;
    shoal_status status = server_settings_finish(file, &self->cluster.server, error);
    if (status == SHOAL_OK)
        status = cluster_settings_finish(file, &self->cluster, error);
    if (status == SHOAL_OK)
        status =
            failover_settings_finish(file, &self->failover, self->cluster.server.advertise, error);
    return status;
}

const char *namenode_data_dir(const void *settings)
{
    return ((const namenode_config *)settings)->data_dir;
}

bool namenode_has_failover(const void *settings)
{
    return ((const namenode_config *)settings)->failover.etcd != NULL;
}

/* It has either the first, or the rest. */
typedef struct {
    failover *failover;
    store *store;
    namenode_core *core;
    reactor *reactor;
} namenode;

static void namenode_stop(void *server)
{
    namenode *self = server;
    failover_stop(&self->failover);
    namenode_core_stop(&self->core, &self->reactor);
    store_close(&self->store);
    free(self);
}

static shoal_status start_alone(namenode *self, const namenode_config *given, shoal_error *error)
{
    shoal_status status = store_open(given->data_dir, given->cache_bytes, &self->store, error);
    if (status == SHOAL_OK)
        status =
            namenode_core_start(&(namenode_core_options){given, self->store}, &self->core, error);
    if (status != SHOAL_OK)
        return status;
    return namenode_core_listen(given, service_handle, namenode_core_routes(self->core),
                                &self->reactor, error);
}

static shoal_status namenode_start(const void *values, void **server, shoal_error *error)
{
    namenode *self = memory_new(sizeof *self);
    shoal_status status = namenode_has_failover(values)
                              ? failover_start(values, &self->failover, error)
                              : start_alone(self, values, error);
    if (status == SHOAL_OK)
        *server = self;
    else
        namenode_stop(self);
    return status;
}

static const setting *const setting_tables[] = {server_setting_table, keys_setting_table,
                                                setting_table, cluster_setting_table, NULL};

const server_role namenode_role = {
    .section = {"namenode", sizeof(namenode_config), setting_tables, finish_settings},
    .start = namenode_start,
    .stop = namenode_stop,
};
