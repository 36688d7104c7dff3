/* One version of a file as a lookup found it. It never changes, so any thread may read it. */
#pragma once

#include "client/lib/job.h"

typedef struct {
    bytes path; /* for messages: it may have been renamed since */
    shoal_info info;
    uint8_t version[ID_SIZE];
    run_list runs; /* none if there are too many for a lookup to give */
} file_version;

struct shoal_file {
    atomic_size_t references;
    arena memory;
    file_version version;
};

/* Fills `out`, with its text in `memory`. */
void info_from_entry(const entry_info *entry, arena *memory, shoal_info *out);

/* Checks a lookup against the request's `if_version` and, unless it is a stat, that it found a
 * file. Then fills `out`, with what it points to in `memory`. */
shoal_status file_version_from_lookup(const request_args *wanted, const lookup_result *found,
                                      arena *memory, file_version *out, shoal_error *error);

/* The size of the range that `wanted` asks for, once it is clipped at the end of the file. */
uint64_t file_version_clip(const file_version *self, const request_args *wanted, uint64_t *start);

run_list run_list_copy(run_list runs, arena *memory);

/* Whether reading these runs could make progress, whatever the NameNode sent. */
shoal_status run_list_check(run_list runs, shoal_error *error);

void open_file_retain(shoal_file *self);

/* Makes what a lookup found the result of a SHOAL_OPEN. */
shoal_status open_file_for_job(job *self, const lookup_result *found, shoal_error *error);
