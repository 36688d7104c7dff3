/*
 * Whose a data folder is, and how much of the cluster's history it has seen.
 *
 * It is kept in two files that are overwritten in place, one after the other. So it can be written
 * on a full disk, and neither a torn write nor damage to one file loses it. It does no locking.
 */
#pragma once

#include "src/disk/disk.h"
#include "src/protocol/control.h"

/* What all of a node's folders have in common. */
typedef struct {
    uint64_t node;
    history_mark seen;
    uint64_t sequence; /* rises with each change, since epochs have no order of their own */
} standing;

typedef struct {
    uint64_t disk;
    standing standing;
} identity;

enum { IDENTITY_COPIES = 2 };

/* They stay open, so that a shortage of descriptors is never taken for a failed disk. */
typedef struct {
    disk_file copies[IDENTITY_COPIES];
} identity_files;

/* The newer of the good copies. SHOAL_NOT_FOUND if neither is good. */
shoal_status identity_read(disk *folder, identity *out, shoal_error *error);

/* Durable on return. On a full disk one copy is enough. */
shoal_status identity_write(identity_files *files, disk *folder, const identity *value,
                            shoal_error *error);

/* SHOAL_NOT_FOUND if both files have gone. One that has gone alone is made by the next write. */
shoal_status identity_check(identity_files *files, disk *folder, shoal_error *error);

void identity_close(identity_files *files);
