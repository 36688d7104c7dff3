/*
 * Keeps etcd small, for the leader: deletes the batches that nobody needs, and has etcd forget
 * them.
 *
 * A batch stays until the copy on the DataNodes holds it. It stays for a standby too, unless the
 * journal has reached half of `etcd_journal_size`: that standby then starts again from the copy.
 */
#pragma once

#include "nodes/namenode/failover/term.h"

/* Lives inside its owner, who fills in the first three. */
typedef struct {
    term *office;
    etcd_link *link;
    uint64_t limit_bytes;

    uint64_t size_bytes; /* of the journal, as of the latest step */

    /* Private. */
    int64_t compacted_revision;
} trimmer;

/* What a step fails to do is left for the next. */
void trimmer_step(trimmer *self, uint64_t copied_batch, uint64_t standbys_batch);
