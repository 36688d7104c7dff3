/* The 64 bytes that begin each of a DataNode's files: its kind, its format, and whose it is. */
#pragma once

#include "src/disk/disk.h"

enum { STAMP_SIZE = 64, STAMP_FIELDS = 6, STAMP_FORMAT = 1 };

typedef struct {
    char magic[8];
    uint64_t fields[STAMP_FIELDS];
} stamp;

/* Writes it at the start of the file, without a sync. */
shoal_status stamp_write(const disk_file *file, const stamp *self, shoal_error *error);

/* Fills in the fields of a stamp whose magic is set. SHOAL_CORRUPT if the file's is damaged or of
 * another kind, SHOAL_INVALID if its format is newer than ours. */
shoal_status stamp_read(const disk_file *file, stamp *self, shoal_error *error);

/* The same, where other fields than these are SHOAL_CORRUPT too. */
shoal_status stamp_expect(const disk_file *file, const stamp *expected, shoal_error *error);
