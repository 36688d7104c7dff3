/* One mend order while it is being carried out, on one thread, and what its steps share. */
#pragma once

#include "nodes/datanode/node.h"

typedef struct {
    datanode *node;
    const mend_item *item;
    holding *held;  /* claimed and loaded */
    buffer lacking; /* a bitmap of the live slots with no good record */
    size_t lacking_count;
    mend_result result;
    int64_t rested_us; /* when it last paused, or began */
} mend_job;

/* Call between steps. Rests if there are clients to leave room for, here or `at_source`. Fails if
 * the job has to end: the replica has been dropped, or the node is stopping. */
shoal_status mend_job_pace(mend_job *self, bool at_source, shoal_error *error);

/* Appends in bulk: the disk starts on the records at once, and they are committed now and then. */
shoal_status mend_job_append(holding *into, const record *records, size_t count,
                             bool may_use_reserve, shoal_error *error);
shoal_status mend_job_commit(holding *into, shoal_error *error);

/* Gets what is lacking from the sources. One that fails only clears `sources_replied`. */
shoal_status mend_job_fetch(mend_job *self, shoal_error *error);

/* Rewrites the replica with its live slots alone, and leaves the new one in `held`. SHOAL_CORRUPT,
 * changing nothing, if one of them is bad. */
shoal_status mend_job_compact(mend_job *self, shoal_error *error);
