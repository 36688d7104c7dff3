/* The chunks that no node that is up can serve, and which files they spoil. */
#pragma once

#include "src/base/buffer.h"
#include "src/protocol/admin.h"
#include "src/protocol/names.h"

/* Zero is no losses. */
typedef struct {
    buffer volumes; /* of lost_volume, by ascending ID */
} losses;

/* From the least to the most grave. */
typedef enum { FILE_READABLE, FILE_OFFLINE, FILE_LOST } file_fate;

/* Asks the NameNode. The bitmaps go into `memory`. */
shoal_status losses_fetch(losses *self, shoal *client, arena *memory, shoal_error *error);
void losses_free(losses *self);

static inline bool losses_any(const losses *self)
{
    return self->volumes.size > 0;
}

file_fate losses_fate_of(const losses *self, run_list runs);
