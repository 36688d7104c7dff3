/*
 * The S3 keys file: one `ACCESS_KEY SECRET RIGHTS [BUCKET ...]` line for each key.
 *
 * Any thread may look a key up. The file is read again when it has changed, which is checked at
 * most twice a second, and only while there are requests.
 */
#pragma once

#include "src/base/arena.h"
#include "src/base/error.h"

typedef enum { S3_NO_RIGHTS, S3_READ_ONLY, S3_READ_WRITE, S3_ADMIN } s3_rights;

typedef struct {
    const char *access_key;
    const char *secret;
    s3_rights rights;
    const char *buckets; /* separated by spaces; "" for all of them */
} s3_key;

typedef struct s3_keys s3_keys;

/* Fails at a bad line, or a file that other users can open. Later, a bad line is logged and passed
 * over, so that a slip neither locks everybody out nor keeps a revoked key alive. */
shoal_status s3_keys_open(const char *path, s3_keys **out, shoal_error *error);
void s3_keys_destroy(s3_keys **self);

/* Fills `out` with a copy in `memory`. */
bool s3_keys_find(s3_keys *self, bytes access_key, arena *memory, s3_key *out);

/* Whether these are the two halves of an admin's key. */
bool s3_keys_is_admin(s3_keys *self, bytes access_key, bytes secret);

bool s3_key_covers(const s3_key *self, bytes bucket);
