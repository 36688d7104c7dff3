/*
 * Reads a chunk straight from the file of a DataNode on this machine, which saves three of its four
 * copies. It takes only what the kernel has in memory, so it does not wait for the disk. The bytes
 * still have to be verified.
 */
#pragma once

#include "src/protocol/chunks.h"

typedef enum {
    LOCAL_READ_DONE,
    LOCAL_READ_NOT_NOW,   /* it would wait, or the file has just changed */
    LOCAL_READ_ELSEWHERE, /* that file is on another machine, or is not ours to open */
} local_read_outcome;

/* Fills `into` with `where->length` bytes. It opens no file that is not named for `volume`. */
local_read_outcome local_read(uint64_t volume, const chunk_file_result *where, void *into);
