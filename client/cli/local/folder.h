/* A local cluster's folder: a NAME.conf, NAME.log and NAME.pid for each server, and client.conf. */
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
    FOLDER_DATANODE_PORTS = 10, /* DataNode n listens this far, and n more, above the NameNode */
};

typedef struct {
    char text[PATH_MAX + NAME_MAX + 8];
} folder_path;

folder_path folder_file(const char *folder, const char *name, const char *suffix);

/* Whether `file` is named as a server's config is. If so, gives the server's name. */
bool folder_server_name(const char *file, char name[static NAME_MAX + 1]);

/* Waits until no other `up` or `down` is at work in `folder`. Closing `*lock` lets them in. */
shoal_status folder_lock(const char *folder, int *lock, shoal_error *error);

typedef struct {
    process_list servers; /* the NameNode, the DataNodes, then the broker; none running */
    size_t datanodes;
    bool secure;                             /* namenode.conf has a key */
    char namenode[ADDRESS_MAX + 1];          /* where namenode.conf says that it listens */
    uint16_t port;                           /* of that */
    char *written[FOLDER_DATANODES_MAX + 3]; /* the configs that were absent */
    size_t written_count;
} folder_layout;

/* Writes the configs that are absent, and lists every server that has one. Zero for `datanodes` or
 * `port` means what the folder has already, or else the default. A folder that has keys stays
 * `secure`, and one that has configs without them cannot become so. Free `out` even on failure. */
shoal_status folder_prepare(const char *folder, unsigned datanodes, uint16_t port, bool secure,
                            folder_layout *out, shoal_error *error);

/* Removes the configs that folder_prepare() wrote, so that other options can be tried. */
void folder_undo(const folder_layout *layout);

void folder_layout_free(folder_layout *layout);

/* Stops every server that runs from `folder`, and removes the pid files. */
shoal_status folder_stop(const char *folder, size_t *stopped, shoal_error *error);
