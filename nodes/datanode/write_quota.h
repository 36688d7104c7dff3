/* What an open replica may take: each slot once, within its lease's budget and the volume's size.
 */
#pragma once

#include "nodes/datanode/volume/record.h"
#include "src/base/table.h"
#include "src/protocol/control.h"
#include "src/protocol/lease.h"

typedef struct {
    /* Fixed, so any thread may read them. */
    uint64_t size_bytes;
    uint32_t slots;
    uint32_t replicas;
    peer next; /* in the chain that writes are forwarded along */

    /* Under the replica's `write_lock`. */
    uint64_t taken_bytes;
    uint8_t *taken; /* a bitmap */
    table budgets;
} write_quota;

/* SHOAL_INVALID if the order is past our limits. */
shoal_status write_quota_new(const open_item *given, write_quota **out, shoal_error *error);
void write_quota_destroy(write_quota **self);

/* Frees all but the fixed part, once the replica is closed. */
void write_quota_end(write_quota *self);

/* Counts the chunk against the lease and the volume. SHOAL_EXISTS, with no message, if the slot is
 * taken; SHOAL_DENIED past the lease's budget; STATUS_SEALED if the volume has no room for it. */
shoal_status write_quota_admit(write_quota *self, const lease *terms, const record *chunk,
                               shoal_error *error);
