/* A local cluster's folder: a config, NAME.log and NAME.pid for each server, and client.conf. */
#pragma once

#include "client/cli/local/process.h"
#include "src/net/address.h"

#define FOLDER_DEFAULT "shoal-local"
#define FOLDER_NAMENODE "namenode"
#define FOLDER_BROKER "broker"
#define FOLDER_CLIENT "client"

enum {
    FOLDER_DEFAULT_REPLICAS = 3,
    FOLDER_DATANODES_MAX = 64,
    FOLDER_NAMENODES_MAX = 3,
    FOLDER_ETCD_MEMBERS_MAX = 3,
};

/* How far above the first NameNode's port the others are. */
enum {
    FOLDER_BROKER_PORT = 1,
    FOLDER_HTTP_PORT = 2,
    FOLDER_STANDBY_PORTS = 3,
    FOLDER_ETCD_PORTS = 5,      /* two for each member */
    FOLDER_DATANODE_PORTS = 10, /* and n more for DataNode n */
};

typedef struct {
    char text[PATH_MAX + NAME_MAX + 8];
} folder_path;

folder_path folder_file(const char *folder, const char *name, const char *suffix);

/* NAME.conf, or NAME.yaml for a member of etcd. */
folder_path folder_config(const char *folder, const char *name);

/* Whether `file` is named as a server's config is. If so, sets the server's name and kind. */
bool folder_recognize(const char *file, process *server);

/* Waits until no other `up` or `down` is at work in `folder`. Closing `*lock` lets them in. */
shoal_status folder_lock(const char *folder, int *lock, shoal_error *error);

/* Those that have a config, none running, in the order in which they start. */
shoal_status folder_list_servers(const char *folder, process_list *out, shoal_error *error);

/* Stops every server that runs from `folder`, and removes the pid files. */
shoal_status folder_stop(const char *folder, size_t *stopped, shoal_error *error);
