/* The NameNode's list of who may do what: one `name = role key` line for each key. */
#pragma once

#include "src/base/buffer.h"
#include "src/net/keys.h"

typedef struct {
    uint8_t key[KEY_SIZE];
    access_level access;
} keys_file_entry;

/* Appends a keys_file_entry for each line. If not `strict`, a bad line is logged and passed over,
 * so that a slip in one line neither locks everybody out nor keeps a revoked key alive. */
shoal_status keys_file_read(const char *path, bool strict, buffer *entries, shoal_error *error);
