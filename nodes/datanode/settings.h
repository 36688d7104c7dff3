/* The [datanode] section. */
#pragma once

#include "src/server/server.h"

enum { DATA_DIRS_MAX = 64 };

typedef struct {
    server_settings server;
    namenode_settings namenode;
    const char *name;
    const char *rack;
    string_list data_dirs;
    uint64_t capacity_bytes; /* for each folder; 0: its whole disk */
    uint64_t index_cache_bytes;
    uint64_t open_volumes;
    uint64_t disk_timeout_ms; /* 0: none */
    const char *host;         /* not a setting: this machine's name */
} datanode_settings;

extern const setting *const datanode_setting_tables[];

shoal_status datanode_settings_finish(config *file, void *settings, shoal_error *error);
