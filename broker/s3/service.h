/* Where a request enters S3: finds what it names, who sent it and whether they may, in that order.
 */
#pragma once

#include "broker/s3/keys.h"
#include "broker/s3/signature/signature.h"
#include "src/config/config.h"

#include <stdatomic.h>

typedef struct {
    const char *keys;
    const char *region;
    const char *domain; /* BUCKET.domain is a bucket's own host */
    const char *cors;   /* the origins whose pages may read replies, with commas; or NULL */
} s3_settings;

/* For a section's `finish`. It reads the keys file too. */
shoal_status s3_settings_check(config *file, const s3_settings *self, shoal_error *error);

/* Several threads may use it at once. */
typedef struct {
    const s3_settings *settings;
    s3_keys *keys;
    signing_key_cache signing_keys;
    _Atomic uint64_t next_id;
} s3_service;

/* It needs freeing even after a failure. */
shoal_status s3_service_init(s3_service *self, const s3_settings *settings, shoal_error *error);
void s3_service_free(s3_service *self);

/* The bucket that the Host header names, or NULL. */
const char *s3_host_bucket(const s3_service *self, http_exchange *exchange);

void s3_handle(s3_service *self, http_exchange *exchange);
