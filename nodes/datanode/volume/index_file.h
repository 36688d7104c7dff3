/*
 * A replica's stored index: its steps, appended a segment at each checkpoint.
 *
 * It describes only records that are synced, and is trusted only as far as its checksums hold. So
 * it needs no sync of its own, and whatever happens to it costs only a longer scan.
 */
#pragma once

#include "nodes/datanode/volume/names.h"
#include "nodes/datanode/volume/slot_index.h"

typedef struct {
    uint64_t size;        /* of the file's valid part; 0 if it has to be started again */
    uint32_t covered;     /* how far into the volume that part reaches */
    buffer unsaved_steps; /* of index_step */
} index_file;

/* Applies the stored steps that lie within `volume_size` to an empty index. It durably cuts off the
 * rest, which would describe the wrong records once the volume had grown again. */
shoal_status index_file_load(index_file *self, disk *folder, replica_id id, uint64_t volume_size,
                             slot_index *index, shoal_error *error);

/* Appends the unsaved steps. After a failure they are still unsaved. */
shoal_status index_file_save(index_file *self, disk *folder, replica_id id, shoal_error *error);
