/*
 * Makes numbered batches durable until RocksDB has them in its tables. One thread uses it.
 *
 * It stands in for RocksDB's own log for two reasons. That log grows with every write, so each
 * sync also commits the file system's journal, whereas this one overwrites two files in turn. And
 * none of RocksDB's recovery modes both accepts every torn tail and refuses damage before it.
 */
#pragma once

#include "nodes/namenode/store_folder.h"

typedef struct journal journal;

typedef shoal_status journal_replayer(void *context, bytes batch_bytes, shoal_error *error);

/* Replays, in order, the batches after `stored`. SHOAL_CORRUPT, before any is replayed, if one that
 * was durable is missing. */
shoal_status journal_open(store_folder *folder, uint64_t stored, journal_replayer *replay,
                          void *context, journal **out, shoal_error *error);
void journal_close(journal **self);

uint64_t journal_last_number(const journal *self);

/* Writes and syncs the next batch. Whatever the outcome, keep it or retract it next. */
shoal_status journal_append(journal *self, bytes batch_bytes, shoal_error *error);
void journal_keep(journal *self);

/* False if the batch may still be replayed after a restart, until another is kept in its place. */
bool journal_retract(journal *self);

/* Whether it is time to call journal_recycle(), just after a batch was kept, with the number of the
 * latest batch that is no longer needed. */
bool journal_wants_recycling(const journal *self);
void journal_recycle(journal *self, uint64_t stored);
