/* The [namenode] section. configs/namenode.conf explains each setting. */
#pragma once

#include "nodes/namenode/cluster/settings.h"
#include "nodes/namenode/failover/settings.h"
#include "nodes/namenode/names/settings.h"

typedef struct {
    cluster_settings cluster;
    names_settings names;
    failover_settings failover;
    const char *data_dir;
    uint64_t cache_bytes;
} namenode_config;
