/*
 * One copy of a volume: an append-only file of records, and its index.
 *
 * A chunk can be found only once it is synced, and is verified whenever it is read. A replica is
 * "loaded" while it holds its descriptor and its index; everything but replica_load() and the
 * summary needs that. Any number of threads may read while one writes.
 */
#pragma once

#include "nodes/datanode/volume/index_file.h"
#include "nodes/datanode/volume/record.h"

#include <pthread.h>
#include <stdatomic.h>

/* Offsets are 32 bits. The rest is left for heads, and for the records that mending replaces. */
#define REPLICA_CHUNK_BYTES_MAX (UINT64_C(2) << 30)
#define REPLICA_FILE_MAX ((uint64_t)UINT32_MAX - RECORD_MAX)

typedef struct {
    uint64_t stored_bytes;
    uint64_t chunk_bytes; /* until the first load, taken to be the whole file */
    uint32_t chunks;
} replica_summary;

typedef struct {
    disk *disk;
    replica_id id;
    atomic_bool loaded;
    atomic_bool damaged; /* something has failed a check, and no mend has since made it whole */
    disk_file file;

    /* Held by whoever writes or loads, for as long as the disk takes. */
    pthread_mutex_t write_lock;
    index_file stored_index;
    buffer staged_steps; /* for records that are written and not yet synced */
    uint64_t staged_end;
    uint64_t file_size; /* more than `staged_end` where there is padding */
    bool inspected;     /* it has been loaded before, since the process started */
    bool removed;

    /* Held briefly, and never across a disk call. Changing these takes both locks. */
    pthread_mutex_t lock;
    slot_index index;
    replica_summary summary;
} replica;

/* ---- Life ------------------------------------------------------------------------------------ */

/* Touches no disk. */
void replica_init(replica *self, disk *folder, replica_id id, uint64_t stored_bytes);
void replica_free(replica *self);

/* Makes its file and leaves it loaded. A FILE_VOLUME is durable on return. A FILE_DRAFT counts for
 * nothing after a crash until replica_publish(). */
shoal_status replica_create(replica *self, replica_file_kind kind, shoal_error *error);
shoal_status replica_publish(replica *self, shoal_error *error);

/* Reads the stored index, and recovers the records that follow it. At once if already loaded. */
shoal_status replica_load(replica *self, shoal_error *error);

/* Gives back the descriptor and the memory, with no wait. Nobody may be using the replica. */
void replica_unload(replica *self);

/* Durably removes its files. Reads of a loaded replica go on working. */
shoal_status replica_remove(replica *self, shoal_error *error);
shoal_status replica_remove_files(disk *folder, replica_id id, shoal_error *error);

replica_summary replica_summarize(replica *self);
size_t replica_memory_bytes(const replica *self); /* nobody may be using it */

/* ---- Writing. Hold `write_lock` for each call. ----------------------------------------------- */

/* Appends records, which stay out of sight until the commit. A failure of either discards all that
 * was staged. With `pad`, the file grows ahead in zeros: a sync that overwrites is faster than one
 * that extends, which pays while commits are small. */
shoal_status replica_stage(replica *self, const record *records, size_t count, bool pad,
                           shoal_error *error);
shoal_status replica_commit(replica *self, shoal_error *error);

/* Notes in the index what a check of the slot's record has found. Nothing may be staged. */
void replica_judge(replica *self, uint32_t slot, bool bad);

/* Cuts off the padding and stores the index, as far as the disk allows: neither is needed. */
void replica_settle(replica *self);

/* ---- Reading --------------------------------------------------------------------------------- */

slot_entry replica_find(replica *self, uint32_t slot);

/* The part of a chunk that is asked for, and the whole blocks that must be read to verify it. */
typedef struct {
    slot_place place;
    uint32_t offset;
    uint32_t length;
    uint32_t blocks_offset;
    uint32_t blocks_length;
    bool unchecked; /* the bytes are left for the reader to compare with the stored checksum */
} replica_range;

/* Clips the range to the chunk. SHOAL_NOT_FOUND if the slot is empty. */
shoal_status replica_locate(replica *self, const read_item *wanted, replica_range *out,
                            shoal_error *error);

/* Has the disk start on it, without waiting. */
void replica_prefetch(replica *self, const replica_range *range);

/* Leaves the range at the start of `room`, which has `blocks_length` bytes. SHOAL_CORRUPT if it
 * cannot be read or fails its check; SHOAL_BUSY if it would have to wait and may not. */
shoal_status replica_read(replica *self, const replica_range *range, bool may_wait, uint8_t *room,
                          read_result *out, shoal_error *error);

/* Fills all of `out` but its path, for the chunk that `range` is in. Rather than wait for the disk,
 * it gives SHOAL_BUSY and leaves `out` alone. */
shoal_status replica_describe(replica *self, const replica_range *range, chunk_file_result *out,
                              shoal_error *error);

/* A stretch of the file, for work in bulk. Zero is empty, and it can be filled again and again. */
typedef struct {
    const record *good; /* verified, in the file's order */
    size_t good_count;
    const uint32_t *bad; /* slots */
    size_t bad_count;
    bool new_damage; /* the index does not know of all those */
    buffer places, stored, good_memory, bad_memory;
} replica_batch;

/* Reads the first stretch that holds slots of the bitmap `wanted`, and clears their bits. False
 * once the replica has none of those that are left. A stretch fits in one reply to a fetch. */
bool replica_gather(replica *self, buffer *wanted, replica_batch *out);
void replica_batch_free(replica_batch *self);

/* ---- For the files that implement this. ------------------------------------------------------ */

record_place replica_place(const replica *self, uint64_t offset);

/* Applies steps to the index, and keeps them for the next checkpoint. */
void replica_advance(replica *self, const index_step *steps, size_t count);
