/*
 * Signature V4 for the benchmark's requests: no query, a path that needs no escaping, and a payload
 * that is not signed. libcurl can sign too, but linking it would slow the start of every command.
 */
#pragma once

#include "src/base/buffer.h"

#include <sodium.h>
#include <time.h>

typedef struct {
    const char *access_key;
    const char *secret;
} s3_key_pair;

/* Zero but for `keys`, which must outlast it, is a new one. */
typedef struct {
    s3_key_pair keys;
    time_t now; /* what the rest was worked out for */
    char stamp[sizeof "20010203T040506Z"];
    char scope[sizeof "20010203/us-east-1/s3/aws4_request"];
    crypto_auth_hmacsha256_state keyed;
} signer;

/* Appends the lines that sign a request to its `head`. */
void signer_sign(signer *self, const char *method, const char *host, const char *path,
                 buffer *head);
