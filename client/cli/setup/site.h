/* The folders that `shoal init` writes: one for each machine, and one for clients. */
#pragma once

#include "client/cli/local/folder.h"
#include "client/cli/setup/etcd_config.h"
#include "src/net/keys.h"

typedef struct {
    const char *out;
    const char *data_dir;
    uint64_t port;
    bool failover;
} site_settings;

typedef struct {
    char name[sizeof((address){0}).host];
    char reached_at[ADDRESS_MAX]; /* as in an address: an IPv6 one has its brackets */
    const char *listens_on;
    bool is_loopback;
    folder_path folder;
    public_key broker_key;
} site_host;

typedef struct {
    const site_settings *settings;
    site_host *hosts;
    size_t count;
    size_t namenodes; /* the first hosts run them, and with failover a member of etcd too */
    folder_path client_folder;

    /* Private. */
    public_key namenode_key;
    etcd_plan etcd;
} site;

shoal_status site_write(site *self, shoal_error *error);
