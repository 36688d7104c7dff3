/* The NameNode's operations for an operator: checking every copy, and retiring nodes and disks. */
#pragma once

#include "src/protocol/common.h"

/* ---- Checking -------------------------------------------------------------------------------- */

enum { CHECK_VOLUMES_MAX = 65536 };

/* Has every copy of these volumes read, verified and mended now. Unknown volumes are skipped. */
typedef struct {
    bool all;
    number_list volumes;
    uint64_t check; /* 0 begins a check; otherwise the volumes are added to that one */
} check_item;

typedef struct {
    uint64_t check;
    uint64_t volumes;
    uint64_t volumes_left; /* it has finished at 0 */
    uint64_t bytes;        /* of live chunks, counting one copy */
    uint64_t bytes_left;
    uint64_t copies_verified;
    uint64_t copies_skipped; /* their node is down, or they could not be mended */
    uint64_t chunks_mended;
} check_progress;

extern const operation op_check; /* check_item -> check_progress */

/* STATUS_EXPIRED if the NameNode has restarted, or was not asked for a minute: begin again. */
typedef struct {
    uint64_t check;
} check_progress_item;

extern const operation op_check_progress; /* check_progress_item -> check_progress */

/* Lists, in order of ID, the volumes with chunks that no node that is up can serve. */
typedef struct {
    uint64_t after; /* 0 at first */
} lost_item;

typedef struct {
    uint64_t volume;
    bytes slots;  /* a bitmap of those chunks */
    bool offline; /* a node or disk that is down has a copy, so they may come back with it */
} lost_volume;

typedef struct {
    ARRAY_OF(lost_volume) volumes;
    uint64_t next; /* for `after`; 0 at the end */
} lost_result;

extern const operation op_lost;

/* ---- Nodes. Each is SHOAL_NOT_FOUND for an unknown name, and can be repeated safely. --------- */

typedef struct {
    bytes name;
} node_item;

typedef struct {
    bool draining;
    bool drained; /* it holds no copy that counts, and may be switched off */
    uint64_t volumes_left;
    uint64_t bytes_left;
    bytes problem; /* present while the drain cannot go on: why */
} drain_progress;

/* Refused if the other nodes are too few (SHOAL_INVALID) or too full (SHOAL_NO_SPACE). */
extern const operation op_drain;          /* node_item -> drain_progress */
extern const operation op_drain_progress; /* node_item -> drain_progress */
extern const operation op_undrain;        /* node_item -> empty */

/* Removes a node that is down, or a broker, and frees its name. SHOAL_INVALID if it is running,
 * SHOAL_NOT_EMPTY if it may hold a last copy. */
extern const operation op_forget; /* node_item -> empty */

/* Has a node take back, as new and empty disks, its data folders that have failed or lost their
 * identity. SHOAL_UNAVAILABLE if it is down, SHOAL_INVALID if it has no such folder. */
typedef struct {
    text_list paths;
} replace_disk_result;

extern const operation op_replace_disk; /* node_item -> replace_disk_result */

/* The NameNode's order to the node for that. Only `now` and `node` are set. */
extern const operation op_adopt_disks; /* control.h's order -> replace_disk_result */

/* ---- After a recovery ------------------------------------------------------------------------ */

typedef struct {
    bool was_paused;
} resume_result;

/* Lets the chunks that the metadata does not know be deleted. */
extern const operation op_resume_reclaim; /* empty -> resume_result */
