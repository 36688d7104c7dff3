/* The first S3 key of a new cluster, which is an admin's. */
#pragma once

#include "src/base/error.h"

#define S3_ADMIN_KEYS_FILE "s3-keys"
#define S3_ADMIN_ENV_FILE "s3.env"

typedef struct {
    char access_key[21];
    char secret[41];
} s3_admin;

s3_admin s3_admin_make(void);

/* Each writes a file in `folder` that only its owner can read: a broker's list of keys, and the
 * variables that S3 tools look for. */
shoal_status s3_admin_write_keys(const s3_admin *self, const char *folder, shoal_error *error);
shoal_status s3_admin_write_env(const s3_admin *self, const char *folder, shoal_error *error);
