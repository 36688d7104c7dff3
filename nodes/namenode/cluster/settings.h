/* The NameNode's settings for placing and healing volumes. docs/healing.md explains each. */
#pragma once

#include "src/server/server.h"

/* The first member of the NameNode's settings. */
typedef struct {
    server_settings server;
    uint64_t replicas;
    uint64_t min_replicas;
    uint64_t heartbeat_ms;
    uint64_t start_grace_ms;
    uint64_t dead_after_ms;
    uint64_t volume_size_bytes;
    uint64_t volume_slots;
    uint64_t lease_ms;
    uint64_t scrub_period_ms;
    uint64_t tidy_after_ms;
    uint64_t repairs_per_node;
} cluster_settings;

/* All but `server`. */
extern const setting cluster_setting_table[];

/* Fills the defaults that depend on other settings, and checks them. Leaves `server` alone. */
shoal_status cluster_settings_finish(config *file, cluster_settings *self, shoal_error *error);
