/* Makes the next frame of one mirror file from the store. It may wait for the disk. */
#pragma once

#include "nodes/namenode/store_copy.h"
#include "src/protocol/mirror.h"

/* Zero it, and then set `file`. One thread at a time may use it. */
typedef struct {
    mirror_file file; /* as it will be with `frame`. Its `next_key` is kept in `slice` */
    uint64_t offset;  /* of `frame` */
    buffer frame;
    buffer plain; /* its batches, and then its packed slice */
    store_slice slice;
    bool behind;               /* more batches were waiting than `frame` could take */
    shoal_error slice_failure; /* SHOAL_OK unless the last slice could not be read */
} framer;

void framer_resume(framer *self, const mirror_file *file);

/* A failure to read a slice does not hold the batches up: the copy is then needed most. False if
 * the store no longer has the batches that come next. */
bool framer_next(framer *self, store *source, bool with_slice);

/* Frees what is needed only while a frame is on its way. */
void framer_rest(framer *self);
void framer_free(framer *self);
