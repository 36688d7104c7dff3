/* Writing a local cluster's configs, and reading back what they say. */
#pragma once

#include "client/cli/local/folder.h"
#include "src/base/buffer.h"

/* A zero means what the folder has already, or else the default. */
typedef struct {
    uint64_t datanodes;
    uint64_t port;
    uint64_t namenodes;    /* in a new folder, with `failover` */
    uint64_t etcd_members; /* likewise */
    bool secure;
    bool failover;
} local_wishes;

typedef struct {
    process_list servers; /* in the order in which they start; none running */
    size_t counts[SERVER_KINDS];
    bool secure;                /* namenode.conf has a key */
    uint16_t port;              /* on which that says it listens */
    char *namenodes;            /* the addresses of them all, with commas */
    char http[ADDRESS_MAX + 1]; /* the broker's, if it has one */
    bool has_tls;               /* there */
    buffer written;             /* of char *: the paths of the configs that were absent */
} local_layout;

/* Writes the configs that are absent, and lists every server that has one. A folder keeps its keys
 * and its etcd, and one that has configs without them cannot get them. Free `out` even on failure.
 */
shoal_status configs_prepare(const char *folder, const local_wishes *wishes, local_layout *out,
                             shoal_error *error);

/* Removes the configs that configs_prepare() wrote, so that other options can be tried. */
void configs_undo(const local_layout *layout);

void local_layout_free(local_layout *layout);
